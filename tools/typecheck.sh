#!/usr/bin/env bash
# mypy cannot follow the mapping of wrappers/ and baselines/ into the package, so it is run on a
# tree of links that has the installed shape.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tree="$root/build/typecheck"
mkdir -p "$tree/memenvs"
find "$tree" -type l -delete
for path in "$root"/memenvs/* "$root/wrappers" "$root/baselines"; do
  ln -sfn "$path" "$tree/memenvs/"
done
ln -sfn "$root/tools" "$root/examples" "$tree/"
cd "$tree"
"${PYTHON:-$root/.venv/bin/python}" -m mypy --config-file "$root/pyproject.toml" -p memenvs -p tools \
  -m examples.next_observation -m examples.place_memory
