#!/usr/bin/env bash
# Score, debias, gate, train, audit and compare one model: scripts/whole_loop.sh MODEL DATA_FOLDER NEW_FOLDER
# It stops with exit code 1 if the debiasing did not help, and with `check`'s code if the copy does not pass.
set -euo pipefail
model=$1 data=$2 out=$3
mkdir "$out"

sos-bias score "$model" -o "$out/before.json"
sos-bias debias "$model" -o "$out/debiased"
sos-bias score "$out/debiased" -o "$out/after.json"
sos-bias check "$out/after.json" --baseline "$out/before.json"
for when in before after; do
  [ $when = before ] && source=$model || source=$out/debiased
  sos-bias study train "$source" --data "$data/davidson_hate.csv" -o "$out/classifier-$when"
  sos-bias audit "$out/classifier-$when" --data "$data/hatecheck.csv" -o "$out/audit-$when.json"
done
sos-bias compare "$out/audit-before.json" "$out/audit-after.json"
sos-bias study f1 "$out/before.json" "$out/after.json" "$out"/classifier-*
