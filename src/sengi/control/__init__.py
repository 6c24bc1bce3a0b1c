"""What is done with a plant's model: step tests, residual tests, the tracking task and controllers."""
