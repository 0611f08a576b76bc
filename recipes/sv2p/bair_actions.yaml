# sv2p/bair, given the robot's actions and the gripper's position in the context.
# The figures in sv2p/bair are without actions, so it has none to aim at.
extends: sv2p/bair
data:
  actions: true
model:
  action_size: 4
  state_size: 3
