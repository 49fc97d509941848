#!/usr/bin/env bash
# Score, debias, score, train, audit and compare one model: scripts/whole_loop.sh MODEL DATA_FOLDER NEW_FOLDER
set -euo pipefail
model=$1 data=$2 out=$3
mkdir "$out"

sos-bias score "$model" -o "$out/before.json"
sos-bias debias "$model" -o "$out/debiased"
sos-bias score "$out/debiased" -o "$out/after.json"
for when in before after; do
  [ $when = before ] && source=$model || source=$out/debiased
  sos-bias study train "$source" --data "$data/davidson_hate.csv" --epochs 0.5 -o "$out/classifier-$when"
  sos-bias audit "$out/classifier-$when" --data "$data/hatecheck.csv" -o "$out/audit-$when.json"
done
sos-bias compare "$out/before.json" "$out/after.json"
sos-bias study f1 "$out/before.json" "$out/after.json" "$out"/classifier-*
