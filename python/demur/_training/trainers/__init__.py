"""Ways to train the learners of all columns, for each split and then for good."""

from .base import Trainer
from .general import GeneralTrainer
from .shared_kernel import SharedKernelTrainer

# The first that covers a learner trains it.
TRAINERS: tuple[type[Trainer], ...] = (SharedKernelTrainer, GeneralTrainer)
