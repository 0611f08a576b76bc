method = "PredRNN"
num_hidden = "3,3"
filter_size = 7
patch_size = 1
layer_norm = 1
in_shape = [2, 2, 6, 10]
aft_seq_length = 5
