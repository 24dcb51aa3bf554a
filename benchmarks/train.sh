#!/usr/bin/env bash
# Trains the shipped checkpoints and the ablations into runs/. Usage: benchmarks/train.sh DATA
set -euo pipefail
mini="$1/miniimagenet"

train() {
  local name="$1" method="$2"
  shift 2
  [ -e "runs/$name.safetensors" ] || python app.py train "$method" "$mini/train" \
    --validation "$mini/val" --out "runs/$name.safetensors" --optimiser muon "$@"
}

zou=(residual --architecture resnet12 --crop 48 --batch-size 64)
terms=(--recon-weight 0.3 --ease-in)
no_terms=(--recon-weight 0 --mid-weight 0)

train residual "${zou[@]}" --width 32 --epochs 10 --recon-weight 0.6 --mid-weight 5 --ease-in
train cosine "${zou[@]}" --width 32 --epochs 10 "${no_terms[@]}" --no-absolute
train three-stream three-stream --width 32 --crop 64 --batch-size 128 --per-class 300 --epochs 9

short=("${zou[@]}" --width 16 --epochs 3)
train short-cosine "${short[@]}" "${no_terms[@]}" --no-absolute
train short-abs "${short[@]}" "${no_terms[@]}"
train short-recon "${short[@]}" "${terms[@]}" --mid-weight 0
train short-mid "${short[@]}" "${terms[@]}"
for splits in 1 16 64; do
  train "short-splits$splits" "${short[@]}" "${terms[@]}" --mid-weight 0 --splits "$splits"
done
