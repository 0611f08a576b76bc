# The encoder and decoder alone.
extends: nl_convlstm/small
model: {reach: 0}
