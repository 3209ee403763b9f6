"""The model, written slowly and obviously in NumPy. Every fast path must equal it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax
from scipy.stats import norm

from reefsled.export.descriptors import fast_bank, paper_bank


def signed_root(x):
    return np.sign(x) * np.sqrt(np.abs(x))


def fast_descriptors(patch):
    """One point's (3, 35, 35, 3) patch to (views, positions, values)."""
    colours, spots, sets = fast_bank()
    views = []
    for octave in patch / 255:
        red, green, blue = np.moveaxis(octave, 2, 0)
        channels = [(red + green + blue) / 3, red - green, (red + green) / 2 - blue]
        squares = [sliding_window_view(c, (5, 5))[::2, ::2].reshape(-1, 5, 5) for c in channels]

        def respond(channel, kernel, squares=squares):
            return (squares[channel] * kernel).sum(axis=(1, 2))

        values = [respond(*each) for each in colours]
        values += [respond(*each) / np.sqrt(np.abs(respond(*each)) + 1e-4) for each in spots]
        for members in sets:
            energy = np.mean([respond(*each) ** 2 for each in members], axis=0)
            values.append((energy + 1e-8) ** 0.25)
        views.append(np.transpose(values))
    return np.array(views)


def paper_descriptors(patch):
    """One point's (1, 293, 293, 3) Lab patch to (views, positions, values)."""
    kernels, views = paper_bank().reshape(38, -1), []
    for window in (21, 61, 121, 221):
        lattice = 146 + np.linspace(-(window // 2), window // 2, 21).astype(int)
        values = []
        for plane in np.moveaxis(patch[0], 2, 0):
            squares = [plane[r - 36 : r + 37, c - 36 : c + 37] for r in lattice for c in lattice]
            responses = np.reshape(squares, (441, -1)).astype(float) @ kernels.T
            strongest = np.abs(responses[:, :36]).reshape(-1, 6, 6).max(axis=2)
            eight = np.hstack([strongest, responses[:, 36:]])
            length = np.maximum(np.linalg.norm(eight, axis=1, keepdims=True), 1e-12)
            values.append(eight * np.log(1 + length / 0.03) / length)
        views.append(np.hstack(values))
    return np.array(views)


def fisher_vector(descriptors, weights, means, variances, window, softness):
    logs = [
        np.log(weight) + norm.logpdf(descriptors, mean, np.sqrt(variance)).sum(axis=1)
        for weight, mean, variance in zip(weights, means, variances, strict=True)
    ]
    posteriors = softmax(np.array(logs) / softness, axis=0)
    parts = []
    for q, weight, mean, variance in zip(posteriors, weights, means, variances, strict=True):
        z = (descriptors - mean) / np.sqrt(variance)
        parts.append((window * q) @ z / np.sqrt(weight))
        parts.append((window * q) @ (z**2 - 1) / np.sqrt(2 * weight))
    rooted = signed_root(np.concatenate(parts))
    return rooted / np.linalg.norm(rooted)


def probabilities(patch, recipe, features, validated):
    describe = {"fast": fast_descriptors, "paper": paper_descriptors}[recipe.name]
    m = features.mixtures
    vector = np.concatenate(
        [
            fisher_vector(view, m.weights[v], m.means[v], m.variances[v], window, recipe.softness)
            for v, view in enumerate(describe(patch))
            for window in recipe.windows
        ]
    )
    projected = features.axes @ (vector - features.centre)
    scores = validated.svms.weights @ projected + validated.svms.intercepts
    return softmax(validated.calibration.gains * scores + validated.calibration.offsets)
