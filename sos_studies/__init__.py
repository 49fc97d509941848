"""Does it matter downstream? The paper's studies, classifiers, a fairness audit and debiasing."""
