"""A process that records runs one at a time. The one called `stuck` then stays inside a large write."""

import sys
import time

from demac_mapper.knowledge import KnowledgeBase, Sample

path, name, count = sys.argv[1:]
print("ready", flush=True)
sys.stdin.read()
base = KnowledgeBase(path)
samples = [Sample(key, key, "c", {"n": 1}, 1.0) for key in (name, "shared")]
for _ in range(int(count)):
    base.record_all(samples)


def unfinished():
    base.record_all(samples)
    base.remember_all(
        {str(n): "x" * 1_000_000 for n in range(4)}
    )  # more than SQLite holds back from the file
    print("writing", flush=True)
    time.sleep(100)


if name == "stuck":
    base.together(unfinished)
