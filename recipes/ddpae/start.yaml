# What `vpk init --model ddpae` starts from.
extends: dive/start
model:
  type: ddpae
  kl_warmup: 0.5
