# Scenario 3 without the dynamic appearance.
extends: dive/varying
model:
  dynamic_size: 0
