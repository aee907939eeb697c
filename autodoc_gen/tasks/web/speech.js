// The twins of the steps in sound.py and speech.py.

// A browser resamples as it decodes, and more roughly than soxr, so it is asked for the rate that the file has.
function storedRate(bytes) {
  const head = new TextDecoder("latin1").decode(bytes.slice(0, 4096));
  const numbers = new DataView(bytes);
  if (head.startsWith("RIFF") && head.includes("fmt ")) return numbers.getUint32(head.indexOf("fmt ") + 12, true);
  return head.startsWith("fLaC") ? numbers.getUint32(18) >>> 12 : 48000;
}

// In mono. Only a page can decode a file, so it does that for its worker.
async function decodeSound(file) {
  const bytes = await file.arrayBuffer();
  const decode = async () => new OfflineAudioContext(1, 1, storedRate(bytes)).decodeAudioData(bytes);
  const sound = await decode().catch(() => {
    throw new Error("That file is no recording that this browser can read.");
  });
  if (sound.duration < 0.1 || sound.duration > 1800) throw new Error("A recording must last from 0.1 s to 30 minutes.");
  const channels = range(0, sound.numberOfChannels).map((channel) => sound.getChannelData(channel));
  const mean = (_, place) => channels.reduce((total, channel) => total + channel[place], 0) / channels.length;
  return { samples: channels[0].map(mean), rate: sound.sampleRate };
}

// With a Kaiser window, and the band of soxr's default quality.
function resampled({ samples, rate: stored }, rate) {
  if (stored === rate) return samples;
  const [band, crossings, steps] = [0.9565 * Math.min(rate / stored, 1), 90, 256];
  const bessel = (x) => range(1, 40).reduceRight((rest, term) => 1 + (rest * x * x) / (4 * term * term), 1);
  const windowed = (x) => (sinc(x) * bessel(12.8 * Math.sqrt(Math.max(1 - (x / crossings) ** 2, 0)))) / bessel(12.8);
  const kernel = range(0, crossings * steps + 2).map((step) => band * windowed(step / steps));
  return new Float32Array(Math.round((samples.length * rate) / stored)).map((_, place) => {
    const centre = (place * stored) / rate;
    const last = Math.min(centre + crossings / band, samples.length - 1);
    let total = 0;
    for (let source = Math.max(Math.ceil(centre - crossings / band), 0); source <= last; source++) {
      const distance = Math.abs(source - centre) * band * steps;
      const step = Math.floor(distance);
      total += samples[source] * (kernel[step] + (distance - step) * (kernel[step + 1] - kernel[step]));
    }
    return total;
  });
}

// A recording in pieces of at most so many seconds.
function Sound({ rate, normalize = false, seconds = 30 }) {
  // A piece ends in the quietest tenth of a second near its limit, so that no word is split.
  function cut(samples) {
    if (samples.length <= seconds * rate) return samples.length;
    const [tenth, first] = [Math.floor(rate / 10), Math.floor(seconds * 7.5)];
    const quietness = (part) => -sum(samples.subarray(part * tenth, (part + 1) * tenth).map((value) => value * value));
    return (first + argmax(range(first, 10 * seconds - 2).map(quietness))) * tenth + (tenth >> 1);
  }
  function normalized(piece) {
    const mean = sum(piece) / piece.length;
    const deviation = Math.sqrt(sum(piece.map((value) => (value - mean) ** 2)) / piece.length + 1e-7);
    return piece.map((value) => (value - mean) / deviation);
  }
  return async (given) => {
    const pieces = [];
    let samples = resampled(given instanceof Blob ? await decodeSound(given) : given, rate);
    while (samples.length) {
      pieces.push(samples.slice(0, cut(samples)));
      samples = samples.subarray(pieces.at(-1).length);
    }
    return normalize ? pieces.map(normalized) : pieces;
  };
}

// Whisper's spectrogram of a piece, which is padded with silence to its full length.
function LogMel({ bins, rate = 16000, window = 400, hop = 160, seconds = 30 }) {
  // Triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above.
  const step = Math.log(6.4) / 27;
  const mels = range(0, bins + 2).map((edge) => (edge * (15 + Math.log(8) / step)) / (bins + 1));
  const edges = mels.map((mel) => (mel < 15 ? (mel * 200) / 3 : 1000 * Math.exp(step * (mel - 15))));
  const tones = range(0, window / 2 + 1);
  function triangle([low, peak, high], hertz) {
    const [rising, falling] = [(hertz - low) / (peak - low), (high - hertz) / (high - peak)];
    return (Math.max(Math.min(rising, falling), 0) * 2) / (high - low);
  }
  const filters = range(0, bins).map((bin) => tones.map((tone) => triangle(edges.slice(bin, bin + 3), (tone * rate) / window)));
  const angles = range(0, window).map((place) => (2 * Math.PI * place) / window);
  const hann = (angle) => (1 - Math.cos(angle)) / 2;
  const waves = tones.map((tone) => [Math.cos, Math.sin].map((wave) => angles.map((angle) => wave(tone * angle) * hann(angle))));
  function dot(first, second) {
    let total = 0;
    for (let place = 0; place < first.length; place++) total += first[place] * second[place];
    return total;
  }
  return (piece) => {
    const [last, frames] = [seconds * rate - 1, (seconds * rate) / hop];
    const reflected = (place) => piece[last - Math.abs(last - Math.abs(place))] ?? 0;
    const levels = new Float32Array(bins * frames).fill(-10);
    for (let frame = 0; frame < frames && frame * hop < piece.length + window; frame++) {
      const samples = angles.map((_, place) => reflected(frame * hop + place - window / 2));
      const power = waves.map(([cosine, sine]) => dot(samples, cosine) ** 2 + dot(samples, sine) ** 2);
      for (let bin = 0; bin < bins; bin++) levels[bin * frames + frame] = Math.log10(Math.max(dot(filters[bin], power), 1e-10));
    }
    const floor = levels[argmax(levels)] - 8;
    return tensor(levels.map((level) => (Math.max(level, floor) + 4) / 4), 1, bins, frames);
  };
}

// Takes the best symbol of each frame, merges repeats, and drops the blanks.
async function Ctc({ model, sound, input, output, vocabulary, blank: none, space = "|" }) {
  const listed = Object.entries(JSON.parse(await readText(vocabulary))).filter(([symbol]) => !["<s>", "</s>"].includes(symbol));
  const symbols = new Map(listed.map(([symbol, number]) => [number, symbol]));
  return async (given) => {
    let text = "";
    for (const piece of await sound(given)) {
      const best = rowsOf((await model({ [input]: row(piece), attention_mask: row(piece.map(() => 1)) }))[output]).map(argmax);
      const kept = best.filter((number, frame) => number !== none && number !== best[frame - 1]);
      text += ` ${kept.map((number) => symbols.get(number)).join("")}`;
    }
    return { text: text.replaceAll(space, " ").trim().replace(/\s+/g, " ") };
  };
}

// `tell` gets the text so far after each token, and ends the text by giving false.
function Whisper({ encoder, decode, sound, spectrogram, vocabulary: tokenizer, context, multilingual, language, suppressed = [], suppressedFirst = [] }) {
  const special = (name) => tokenizer.token_to_id(`<|${name}|>`);
  const [start, end] = [special("startoftranscript"), special("endoftext")];
  async function likeliestLanguage(heard) {
    const scores = await decode([start], { ...heard });
    return start + 1 + argmax(scores.subarray(start + 1, special("translate")));
  }
  async function prompt(heard) {
    if (!multilingual) return [start, special("notimestamps")];
    const spoken = language ? special(language) : await likeliestLanguage(heard);
    return [start, spoken, special("transcribe"), special("notimestamps")];
  }
  return async (given, tell) => {
    let text = "";
    for (const piece of await sound(given)) {
      if (!piece.some(Boolean)) continue; // Whisper invents words for silence
      const state = { encoder_hidden_states: Object.values(await encoder({ input_features: spectrogram(piece) }))[0] };
      const tokens = await prompt(state);
      for (let unwanted = [...suppressed, ...suppressedFirst]; tokens.length < context; unwanted = suppressed) {
        const scores = (await decode(tokens, state)).slice(0, end + 1); // only special tokens and times follow the end
        for (const token of unwanted) scores[token] = -Infinity;
        if (argmax(scores) === end) break;
        tokens.push(argmax(scores));
        const partial = { text: (text + decoded(tokenizer, tokens)).trim() };
        if ((await tell?.({ partial })) === false) return partial;
      }
      text += decoded(tokenizer, tokens);
    }
    return { text: text.trim() };
  };
}
