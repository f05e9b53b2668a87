"""Finding, following and cropping a face."""
