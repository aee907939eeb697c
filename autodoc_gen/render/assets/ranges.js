// Latencies with their ranges, in groups, on one logarithmic axis. It is HTML, so that it wraps on a phone.
(() => {
  const { element, formats } = window.autodoc;
  const MOST_TICKS = 5;

  // Whole powers of ten round the rows, and where a time lies between them, in percent.
  function axisOf(rows) {
    const first = Math.floor(Math.log10(Math.min(...rows.map((row) => row.low ?? row.ms))));
    const last = Math.max(Math.ceil(Math.log10(Math.max(...rows.map((row) => row.high ?? row.ms)))), first + 1);
    const powers = Array.from({ length: last - first + 1 }, (_, step) => first + step);
    const every = Math.ceil(powers.length / MOST_TICKS);
    return {
      decades: last - first,
      ticks: powers.filter((_, step) => step % every === 0).map((power) => 10 ** power),
      place: (ms) => (100 * (Math.log10(ms) - first)) / (last - first),
    };
  }

  const tickText = (ms) => (ms >= 1000 ? `${ms / 1000} s` : `${Number(ms.toPrecision(1))} ms`);

  function drawRow({ label, note, ms, low, high, isLeast, absent }, axis) {
    const name = element("span", {}, label, note ? element("small", {}, ` ${note}`) : null);
    if (absent) {
      const badge = element("span", { className: `ad-badge ad-${absent.tone}` }, absent.label);
      return element("div", { className: "ad-range" }, name, element("small", { className: "ad-absent" }, badge, ` ${absent.reason}`));
    }
    const track = element("span", { className: "ad-track", style: `--decades:${axis.decades}` });
    if (high) {
      track.title = `${formats.duration(low)} to ${formats.duration(high)}`;
      track.append(element("i", { style: `left:${axis.place(low)}%;right:${100 - axis.place(high)}%` }));
    }
    track.append(element("b", { style: `left:${axis.place(ms)}%` }));
    const value = element("span", { className: "ad-value" }, (isLeast ? "≥ " : "") + formats.duration(ms));
    return element("div", { className: "ad-range" }, name, track, value);
  }

  // A row has a `label` and `ms`, perhaps with `low` and `high`, or else `absent`: why it has no latency.
  function rangeChart(groups) {
    const timed = groups.flatMap((group) => group.rows).filter((row) => !row.absent);
    const axis = timed.length ? axisOf(timed) : null;
    const drawn = groups.map(({ title, rows, isMeasured }) => (
      element("div", { className: isMeasured ? "ad-measured" : "" }, element("strong", {}, title), ...rows.map((row) => drawRow(row, axis)))));
    if (!axis) return drawn;
    const ticks = axis.ticks.map((ms) => element("small", { style: `left:${axis.place(ms)}%` }, tickText(ms)));
    const caption = element("small", {}, "Latency, on a log scale");
    return [...drawn, element("div", { className: "ad-range ad-axis" }, caption, element("span", { className: "ad-track" }, ...ticks))];
  }

  window.autodoc.rangeChart = rangeChart;
})();
