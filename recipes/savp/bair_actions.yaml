# SAVP on BAIR, given the robot's actions and the gripper's position in the context.
# Published only as curves (Lee et al., 2018), so it has no figure to aim at.
extends: savp/bair
data:
  actions: true
model:
  action_size: 4
  state_size: 3
