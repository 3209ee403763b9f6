"""The recipes: which parts a model is made of, and their settings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from reefsled.export import descriptors
from reefsled.export.classifier import Classifier, probabilities
from reefsled.export.descriptors import Descriptors
from reefsled.export.fisher import Mixtures, fisher_vectors
from reefsled.export.graph import Graph
from reefsled.survey.manifest import Preprocessing


@dataclass(frozen=True)
class Recipe:
    name: str
    preprocessing: Preprocessing
    descriptors: Descriptors
    gaussians: int
    shared_mixture: bool  # one for all views, rather than one each
    variance_floor: float  # added to each Gaussian's, as a share of the descriptors' own
    softness: float  # of the posteriors
    window_sigmas: tuple[float, ...]  # in lattice steps; infinity weighs a whole view evenly
    variants: int  # altered copies of each training point
    components: int  # principal components that the SVMs are fitted on
    svm_c: float

    @property
    def windows(self) -> NDArray[np.float64]:
        """(windows, positions): Gaussian weights centred on the point."""
        side = self.descriptors.lattice
        distance = np.square(np.indices((side, side)) - (side - 1) / 2).sum(axis=0).ravel()
        weights = np.exp(-distance / (2 * np.square(self.window_sigmas)[:, None]))
        return weights / weights.sum(axis=1, keepdims=True)

    @property
    def feature_count(self) -> int:
        views, values, _ = self.descriptors.shape
        return views * len(self.window_sigmas) * self.gaussians * 2 * values

    def graph(
        self, mixtures: Mixtures | None = None, classifier: Classifier | None = None
    ) -> onnx.ModelProto:
        """The one definition of the model, as far as its numbers are fitted.

        It ends in descriptors, then in features, and at last in probabilities.
        """
        graph = Graph("patches", self.preprocessing.shape, np.uint8)
        described = self.descriptors.build(graph, graph.input)
        if mixtures is None:
            return graph.finish({"descriptors": (described, self.descriptors.shape)})
        features, likelihood = fisher_vectors(
            graph, described, mixtures, self.windows, softness=self.softness
        )
        outputs = {"features": (features, [self.feature_count])}
        if classifier is not None:
            labelled = probabilities(graph, features, classifier)
            outputs = {"probabilities": (labelled, [len(classifier.weights)])}
        return graph.finish({**outputs, "likelihood": (likelihood, [1])})


FAST = Recipe(
    name="fast",
    preprocessing=Preprocessing(shrink=2, octaves=3, patch_px=descriptors.FAST.patch_px),
    descriptors=descriptors.FAST,
    gaussians=24,
    shared_mixture=False,
    variance_floor=0.03,
    softness=4,
    window_sigmas=(2, 6),
    variants=3,
    components=320,
    svm_c=1.2,
)

PAPER = Recipe(
    name="paper",
    preprocessing=Preprocessing(
        shrink=1,
        octaves=1,
        patch_px=descriptors.PAPER.patch_px,
        colour="stretched-lab",
        px_per_cm=17.2,
        enlarge=False,
    ),
    descriptors=descriptors.PAPER,
    gaussians=10,
    shared_mixture=True,
    variance_floor=1e-3,
    softness=1,
    window_sigmas=(np.inf,),
    variants=0,
    components=1920,
    svm_c=0.5,
)

RECIPES = {recipe.name: recipe for recipe in (FAST, PAPER)}
