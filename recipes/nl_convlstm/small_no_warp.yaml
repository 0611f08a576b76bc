# A plain ConvLSTM.
extends: nl_convlstm/small
model: {warp: none}
