from tests.absent import replace_missing_packages

replace_missing_packages()  # here, as conftest.py already imports one
