title: Iris MLP
description: A two-layer perceptron small enough to check every count with a pencil.
license: Apache-2.0
task: tabular-classification
tags: [tabular]
samples: iris_samples.npz
class_names: [setosa, versicolor, virginica]
