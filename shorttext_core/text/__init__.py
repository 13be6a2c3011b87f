"""Words, encoders, augmentation and neighbours."""
