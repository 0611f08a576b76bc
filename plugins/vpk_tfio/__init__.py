"""TensorFlow I/O's colour spaces and filters as transforms. Needs the extra `tfio`."""
