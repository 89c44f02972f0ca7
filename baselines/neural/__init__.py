"""What the neural systems share: backbones, the training engine, losses and int8."""
