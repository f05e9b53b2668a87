# Adds examples/own_model.py as the method `recurrent`, for train and compare. Run with PYTHONPATH=examples.
methods:
  recurrent:
    model: own_model.Recurrent
    model_args: {width: 32}
    epochs: 60
    learning_rate: 5.0e-3
    # pretraining: {}  # first on scripted movement, as `learned` does
