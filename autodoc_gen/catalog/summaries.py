"""The summaries of a site. Their cache outlives upgrades and is never pruned, since each entry cost a call."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from autodoc_gen.catalog.cache import Cache
from autodoc_gen.config.settings import Llm
from autodoc_gen.errors import some
from autodoc_gen.llm.writer import NoSummary, Writer
from autodoc_gen.report.report import LlmSummary


def summarise(digests: Mapping[str, str], settings: Llm, cache_dir: Path) -> tuple[dict[str, LlmSummary], list[str]]:
    """The summary of each model by its path, and one notice for each cause of a missing one."""
    writer, cache = Writer(settings), Cache(cache_dir / "summaries")
    summaries, failed = {}, defaultdict(list)
    for path, digest in digests.items():
        key = hashlib.sha256(json.dumps(writer.identity(digest)).encode()).hexdigest()
        try:
            if (kept := cache.get(key)) is None:
                cache.put(key, kept := {"reply": writer.reply(digest)})  # a refused reply too, or it is asked for again
            summaries[path] = writer.checked(kept["reply"], digest)
        except NoSummary as reason:
            failed[str(reason)].append(path)
    return summaries, [f"No summary for {some(paths, 3)}: {reason}." for reason, paths in failed.items()]
