"""The one compiled loop, and what surrounds it: batches, optimizers, splits and stopping."""
