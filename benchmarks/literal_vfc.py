"""FastVFC as its paper prints it: the whole kernel, its eigenpairs, and Woodbury's identity.

It shares no code with `seamflow.vfc`, which is timed and tested against it.
"""

import numpy as np
from numpy.typing import NDArray


def literal_fast_vfc(x: NDArray, y: NDArray, steps: int) -> tuple[NDArray, NDArray, list[float]]:
    """The field at the samples, the posteriors and each step's energy, with the authors' settings."""
    beta, lam, gamma, a = 0.1, 3.0, 0.9, 10.0
    n, d = y.shape
    s, q = np.linalg.eigh(np.exp(-beta * ((x[:, None] - x) ** 2).sum(-1)))
    s, q = s[-round(n**0.5) :], q[:, -round(n**0.5) :]
    v, c, s2, energy = 0 * y, 0 * y, (y**2).mean(), []
    for _ in range(steps):
        r2 = ((y - v) ** 2).sum(1)
        e = gamma * np.exp(-r2 / (2 * s2))
        p = posterior = e / (e + (1 - gamma) * (2 * np.pi * s2) ** (d / 2) / a)
        energy.append(
            p @ r2 / (2 * s2) + d / 2 * p.sum() * np.log(s2) + lam / 2 * s @ ((q.T @ c) ** 2).sum(1)
        )
        p = np.maximum(p, 1e-5)
        pq, py = p[:, None] * q, p[:, None] * y
        c = (py - pq @ np.linalg.solve(q.T @ pq + lam * s2 * np.diag(1 / s), q.T @ py)) / (lam * s2)
        v = q * s @ (q.T @ c)
        s2 = p @ ((y - v) ** 2).sum(1) / (d * p.sum())
        gamma = np.clip(posterior.mean(), 0.05, 0.95)
    return v, posterior, energy
