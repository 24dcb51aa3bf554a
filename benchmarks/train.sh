#!/usr/bin/env bash
# Trains the shipped checkpoints and the ablations into runs/. Usage: benchmarks/train.sh DATA
set -euo pipefail
mini="$1/miniimagenet"

train() {
  local name="$1" method="$2"
  shift 2
  [ -e "runs/$name.safetensors" ] || python app.py train "$method" "$mini/train" \
    --validation "$mini/val" --out "runs/$name.safetensors" \
    --width 32 --crop 64 --batch-size 128 "$@"
}

train residual residual --optimiser muon --epochs 16 --recon-weight 0.5
train cosine residual --optimiser muon --epochs 16 --no-absolute --recon-weight 0 --mid-weight 0
train three-stream three-stream --optimiser muon --per-class 300 --epochs 9

short=(residual --learning-rate 0.1 --per-class 200 --epochs 2)
train short-cosine "${short[@]}" --no-absolute --recon-weight 0 --mid-weight 0
train short-abs "${short[@]}" --recon-weight 0 --mid-weight 0
train short-recon "${short[@]}" --mid-weight 0
train short-mid "${short[@]}"
for splits in 1 16 64; do
  train "short-splits$splits" "${short[@]}" --mid-weight 0 --splits "$splits"
done
