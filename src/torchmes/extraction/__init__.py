"""From recordings to `Motion`: processes that decode and crop, and threads that keep the devices busy with flow."""
