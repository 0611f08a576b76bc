method = "MIM"
num_hidden = "2,2,2,2"
filter_size = 5
patch_size = 2
layer_norm = 1
in_shape = [3, 3, 12, 8]
aft_seq_length = 2
