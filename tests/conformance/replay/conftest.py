from tests.runners.gpu.stand_in import driver  # noqa: F401
