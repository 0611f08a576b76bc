# CVP on Penn Action's gym videos, with the joints as entities and the skeleton as their graph. It
# needs a GPU and the extras `pretrained` and `penn`.
# It aims at the Penn Action curves of Ye et al. (2019): location error and LPIPS (AlexNet), best of
# 100 samples. The paper plots them and gives no table, and its code has no loader for this set, so
# the actions, the frame rate and the graph are this project's reading.
#   vpk train cvp/penn_action data.path=path/to/Penn_Action
extends: cvp/shapestacks
data:
  type: penn_action
model:
  # 0 is the head; then left and right shoulder, elbow, wrist, hip, knee and ankle.
  edges: [[0, 1], [0, 2], [1, 2], [1, 3], [2, 4], [3, 5], [4, 6],
          [1, 7], [2, 8], [7, 8], [7, 9], [8, 10], [9, 11], [10, 12]]
train:
  steps: 300000
  batch_size: 1
