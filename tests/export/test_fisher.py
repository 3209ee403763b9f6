import numpy as np
import onnxruntime
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

from reefsled.export.fisher import Mixtures, fisher_vectors
from reefsled.export.graph import Graph


class SoftMixture(GaussianMixture):
    softness = 1

    def predict_proba(self, x):
        with np.errstate(divide="ignore"):
            return softmax(np.log(super().predict_proba(x)) / self.softness, axis=1)


def encode(descriptors, mixture):
    count, values = descriptors.shape
    graph = Graph("descriptors", [1, values, count], np.float32)
    fitted = Mixtures(mixture.weights_[None], mixture.means_[None], mixture.covariances_[None])
    even = np.full((1, count), 1 / count)
    features, likelihood = fisher_vectors(
        graph, graph.input, fitted, even, softness=mixture.softness
    )
    model = graph.finish({"f": (features, [2 * mixture.means_.size]), "l": (likelihood, [1])})
    session = onnxruntime.InferenceSession(model.SerializeToString())
    found = session.run(None, {"descriptors": descriptors.T[None, None].astype(np.float32)})
    return found[0][0], found[1].item()


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 6), st.integers(2, 12), st.sampled_from([1, 4]))
def test_the_encoding_equals_scikit_images(seed, gaussians, values, softness):
    rng = np.random.default_rng(seed)
    mixture = SoftMixture(gaussians, covariance_type="diag", random_state=0, tol=0.1)
    mixture.fit(rng.normal(size=(300, values)) + rng.integers(-1, 2, (300, 1)))
    mixture.softness = softness
    descriptors = rng.normal(0.3, 1.2, (80, values))

    # scikit-image puts the weights' terms first, then all of u, then all of v negated.
    theirs = fisher_vector(descriptors, mixture, improved=True)[gaussians:]
    u, minus_v = theirs.reshape(2, gaussians, values) / np.linalg.norm(theirs)
    ours, likelihood = encode(descriptors, mixture)

    np.testing.assert_allclose(ours, np.hstack([u, -minus_v]).ravel(), atol=3e-4)
    if softness == 1:
        constant = values / 2 * np.log(2 * np.pi)
        np.testing.assert_allclose(likelihood - constant, mixture.score(descriptors), atol=1e-3)


def test_descriptors_far_from_every_gaussian_stay_finite():
    rng = np.random.default_rng(0)
    mixture = SoftMixture(3, covariance_type="diag", random_state=0).fit(rng.normal(size=(99, 4)))
    features, likelihood = encode(np.full((10, 4), 1e3), mixture)
    np.testing.assert_allclose(np.linalg.norm(features), 1, atol=1e-4)
    assert np.isfinite(likelihood)
