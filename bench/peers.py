"""PyTorch's and JAX's side of the benchmark, which starts this script with "cpu" or "gpu".

It answers each JSON line on standard input, a row of workloads.tsv, with median
microseconds for the forward pass and the step. Inputs are on the device beforehand,
and JAX is compiled with jit.
"""
import functools
import json
import math
import os
import statistics
import sys
import time
import types

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# With a pool of two threads, JAX 0.10 deadlocks on batched solves.
os.environ.setdefault("PJRT_NPROC", str(max(4, os.cpu_count())))
DEVICE = {"cpu": "cpu", "gpu": "cuda"}[sys.argv[1]]
os.environ["JAX_PLATFORMS"] = DEVICE

import jax
import jax.numpy as jnp
import torch
from jax.scipy import special
from jax.scipy.linalg import cho_solve, solve_triangular

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")  # backsolve uses no TF32 either

DTYPES = {"f32": torch.float32, "f64": torch.float64, "c64": torch.complex64, "c128": torch.complex128}


def torch_lstsq_by_qr(a, b):
    q, r = torch.linalg.qr(a)
    return torch.linalg.solve_triangular(r, q.mT @ b, upper=True)


def jax_lstsq_by_qr(a, b):  # jnp.linalg.lstsq takes no batch and uses the slower SVD
    q, r = jnp.linalg.qr(a)
    return solve_triangular(r, q.mT @ b)


def jax_cholesky(a):
    return jnp.linalg.cholesky(a, symmetrize_input=False)


def jax_tridiagonal(sub, diag, sup, b):
    zero = jnp.zeros_like(diag[..., :1])
    return jax.lax.linalg.tridiagonal_solve(jnp.concatenate([zero, sub], -1), diag, jnp.concatenate([sup, zero], -1), b)


def torch_take(x, indices):
    return x.squeeze(-1).index_select(-1, indices) if x.shape[-1] == 1 else x[..., indices, :]


def segment_sum(members):
    """Returns the entry of OPS that adds the rows of a matrix, so many to a segment on average."""
    count = lambda x: max(1, len(x) // members)
    zeros = lambda x: x.new_zeros(count(x), *x.shape[1:])
    index_add = lambda x, i: zeros(x).index_add_(0, i, x)
    scatter_add = lambda x, i: zeros(x).scatter_add_(0, i if x.dim() == 1 else i[:, None].expand(x.shape), x)
    ways = [lambda x, i, f=f: f(x.squeeze(-1), i) for f in (index_add, scatter_add)]
    return ways, lambda x, i: jax.ops.segment_sum(x, i, count(x))


# Neither library has matrix equations, so they run nine doublings, and check nothing.
def lyapunov(a, q):
    for _ in range(9):
        a, q = a @ a, q + a @ q @ a.mT
    return q


def riccati(xp, a, b, q, r):
    n = a.shape[-1]
    g, eye = b @ xp.linalg.solve(r, b.mT), xp.eye(n, dtype=q.dtype)
    for _ in range(9):
        solved = xp.linalg.solve(eye + g @ q, xp.concatenate([a, g], -1))
        wa, wg = solved[..., :n], solved[..., n:]
        a, g, q = a @ wa, g + a @ wg @ a.mT, q + a.mT @ q @ wa
    return q


# The rows to a segment.
MEMBERS = {"take": 1, "scatter": 1, "groups": 1000}


def jax_kalman(f, q, h, r, y):
    def step(state, observed):
        mean, cov = state
        root = jnp.linalg.cholesky(h @ cov @ h.T + r)
        gain, error = (solve_triangular(root, b, lower=True) for b in (h @ cov, observed - h @ mean))
        after = f @ (mean + gain.T @ error), f @ (cov - gain.T @ gain) @ f.T + q
        return after, -0.5 * error @ error - jnp.log(jnp.diag(root)).sum()

    return jax.lax.scan(step, (jnp.zeros(len(f)), jnp.eye(len(f))), y)[1].sum()


# The formulas of chain.go, given either library's arrays.
def normal(xp, cholesky, solve, x, mean, cov):
    root = cholesky(cov)
    z = solve(root, (x - mean)[..., None])[..., 0]
    return -0.5 * (z * z).sum(-1) - xp.log(xp.linalg.diagonal(root)).sum(-1)


def newton(xp, jacobian, residuals, damping):
    return xp.linalg.solve(jacobian.mT @ jacobian + damping, jacobian.mT @ residuals)


def jax_leapfrog(steps, q, p, stiffness):
    kick = lambda q, p: p - 0.005 * (q * (stiffness + q * q))

    def step(state, _):
        p = kick(*state)
        q = state[0] + 0.01 * p
        return (q, kick(q, p)), None

    return jax.lax.scan(step, (q, p), length=steps)[0][0]


# The losses of examples/likelihoods, given either library's arrays and one of its functions.
def negbin(xp, lgamma, beta, log_r, x, y):
    r, log_odds = xp.exp(log_r), x @ beta - log_r
    softplus = xp.logaddexp(log_odds, xp.zeros_like(log_r))
    return ((y + r) * softplus - y * log_odds - lgamma(y + r) + lgamma(r) + lgamma(y + 1)).sum()


def probit(xp, log_cdf, beta, cuts, x, y):
    eta, end = x @ beta, 1e3 * xp.ones_like(cuts[:1])
    low, high = xp.concatenate([-end, cuts])[y] - eta, xp.concatenate([cuts, end])[y] - eta
    inner, outer = log_cdf(xp.where(-low < high, -low, high)), log_cdf(xp.where(-low < high, -high, low))
    return -(inner + xp.log(-xp.expm1(outer - inner))).sum()


def cox(xp, constant, beta, x, event, last):
    eta = x @ beta
    eta = eta - constant(eta.max())  # One shift for all rows is less safe than their logcumsumexp, but faster.
    return (event * (xp.log(xp.cumsum(xp.exp(eta), 0))[last] - eta)).sum()


def both(loss, of_torch, of_jax):
    return [functools.partial(loss, torch, of_torch)], functools.partial(loss, jnp, of_jax)


DATA = {"negbin": 2, "probit": 2, "cox": 3}  # how many of the last operands get no gradient

# Neither library can differentiate an update of a Cholesky factor, so they factor again.
REFACTOR = [lambda a, v: torch.linalg.cholesky(a + v @ v.mT)], lambda a, v: jax_cholesky(a + v @ v.mT)

# For each op: PyTorch's ways to write it, of which the fastest counts, and JAX's.
OPS = {
    "tridiag": ([], jax_tridiagonal),
    "update": REFACTOR,
    "refactor": REFACTOR,
    "solve": ([torch.linalg.solve], jnp.linalg.solve),
    "trsm": (
        [lambda a, b: torch.linalg.solve_triangular(a, b, upper=False)],
        lambda a, b: solve_triangular(a, b, lower=True),
    ),
    "cholesky": ([torch.linalg.cholesky], jax_cholesky),
    "chosolve": ([lambda a, b: torch.cholesky_solve(b, a)], lambda a, b: cho_solve((a, True), b)),
    "kalman": ([], jax_kalman),
    "filters": ([], jax.vmap(jax_kalman)),
    "leapfrog": ([], jax_leapfrog),
    "normal": (
        [lambda *x: normal(torch, torch.linalg.cholesky, OPS["trsm"][0][0], *x)],
        lambda *x: normal(jnp, jax_cholesky, OPS["trsm"][1], *x),
    ),
    "newton": ([functools.partial(newton, torch)], functools.partial(newton, jnp)),
    "take": ([lambda x, i: x.index_select(-2, i), torch_take], lambda x, i: jnp.take(x, i, -2)),
    "scatter": segment_sum(MEMBERS["scatter"]),
    "groups": segment_sum(MEMBERS["groups"]),
    "cumsum": ([lambda x: x.cumsum(-2)], lambda x: jnp.cumsum(x, -2)),
    "logcum": ([lambda x: x.logcumsumexp(-2)], lambda x: jax.lax.cumlogsumexp(x, x.ndim - 2)),
    "concat": ([lambda x, y: torch.cat([x, y], -2)], lambda x, y: jnp.concatenate([x, y], -2)),
    "matmul": ([torch.matmul], jnp.matmul),
    "softmax": ([lambda x: torch.softmax(x, -1)], jax.nn.softmax),
    "lse": ([lambda x: torch.logsumexp(x, -1)], lambda x: jax.nn.logsumexp(x, -1)),
    "lgamma": ([torch.lgamma], special.gammaln),
    "digamma": ([torch.digamma], special.digamma),
    "erf": ([torch.erf], special.erf),
    "erfc": ([torch.erfc], special.erfc),
    "logcdf": ([torch.special.log_ndtr], special.log_ndtr),
    "atan2": ([torch.atan2], jnp.arctan2),
    "negbin": both(negbin, torch.lgamma, special.gammaln),
    "probit": both(probit, torch.special.log_ndtr, special.log_ndtr),
    "cox": both(cox, torch.detach, jax.lax.stop_gradient),
    "eigh": ([lambda a: torch.linalg.eigh(a)[1]], lambda a: jnp.linalg.eigh(a, symmetrize_input=False)[1]),
    "eigvals": ([lambda a: torch.linalg.eigvals(a).abs().square().sum(-1)], lambda a: (jnp.abs(jnp.linalg.eigvals(a)) ** 2).sum(-1)),
    "svd": ([lambda a: torch.linalg.svd(a, full_matrices=False)[0]], lambda a: jnp.linalg.svd(a, full_matrices=False)[0]),
    "expm": ([torch.linalg.matrix_exp], jax.scipy.linalg.expm),
    "lyapunov": ([lyapunov], lyapunov),
    "riccati": ([functools.partial(riccati, torch)], functools.partial(riccati, jnp)),
    "inv": ([torch.linalg.inv], jnp.linalg.inv),
    "det": ([torch.linalg.det], jnp.linalg.det),
    "regress": ([lambda a, b: torch.linalg.lstsq(a, b, driver="gels").solution, torch_lstsq_by_qr], jax_lstsq_by_qr),
    "slogdet": ([lambda a: torch.linalg.slogdet(a).logabsdet], lambda a: jnp.linalg.slogdet(a).logabsdet),
    "lstsq": ([lambda a, b: torch.linalg.lstsq(a, b, driver="gels").solution, torch_lstsq_by_qr], jax_lstsq_by_qr),
}


def special_operands(op, n, k, dtype):
    """Draws what special.go does."""
    like = {"dtype": dtype, "device": DEVICE}
    if op not in DATA:
        x = torch.randn(n, **like)
        return {"lgamma": [x.exp()], "digamma": [x.exp()], "atan2": [x, torch.randn_like(x)]}.get(op, [x])
    beta, x, i = torch.full((k,), k**-0.5, **like), torch.randn(n, k, **like), torch.arange(n, device=DEVICE)
    return {
        "negbin": [beta, torch.ones((), **like), x, (i % 7).to(x)],
        "probit": [beta, torch.arange(4, **like) - 1.5, x, i % 5],
        "cox": [beta, x, (i % 3 > 0).to(x), (i | 3).clamp(max=n - 1)],
    }[op]


def chain_operands(op, batch, steps, n, k, dtype):
    """Draws what chain.go does."""
    like = {"dtype": dtype, "device": DEVICE}
    draw, eyes = lambda *shape: torch.randn(batch, *shape, **like), lambda order: torch.eye(order, **like).repeat(batch, 1, 1)
    return {
        "normal": lambda: [draw(n), draw(n), eyes(n)],
        "newton": lambda: [draw(k, n), draw(k, 1), torch.eye(n, **like)],
        "filters": lambda: [0.9 * eyes(n), eyes(n), draw(k, n), eyes(k), draw(steps, k)],
        "leapfrog": lambda: [draw(n)[0], draw(n)[0], draw(n)[0].exp()],
    }[op]()


def operands(row):
    """Draws from the distributions that input.go describes."""
    op, n = row["Op"], row["N"]
    if row["Set"] == "special":
        return special_operands(op, n, row["K"], DTYPES[row["Dtype"]])
    if row["Class"] in ("chain", "scalar"):
        return chain_operands(op, row["BatchA"], row["BatchB"], n, row["K"], DTYPES[row["Dtype"]])
    if op in ("softmax", "lse"):
        return [torch.randn((row["BatchA"], n), dtype=DTYPES[row["Dtype"]], device=DEVICE)]
    rows = 2 * n if op == "lstsq" else n

    def gaussian(batch, cols):
        shape = (rows, cols) if batch == 1 else (batch, rows, cols)
        return torch.randn(shape, dtype=DTYPES[row["Dtype"]], device=DEVICE)

    if op == "kalman":
        eye = lambda order: torch.eye(order, dtype=torch.float64, device=DEVICE)
        return [0.9 * eye(n), eye(n), gaussian(1, row["K"]).T, eye(row["K"]), torch.randn(row["BatchB"], row["K"]).to(eye(1))]
    if op in MEMBERS:
        return [gaussian(row["BatchA"], row["K"]), torch.randint(max(1, n // MEMBERS[op]), (n,), device=DEVICE)]
    if op in ("cumsum", "logcum", "concat"):
        return [gaussian(row["BatchA"], row["K"]) for _ in range(2 if op == "concat" else 1)]
    if op == "tridiag":
        sub, diag, sup = gaussian(row["BatchA"], 3).unbind(-1)
        return [sub[..., 1:], diag, sup[..., 1:], gaussian(row["BatchB"], row["K"])]
    if op == "regress":
        return [gaussian(row["BatchA"], row["K"]), gaussian(row["BatchB"], 1)]
    a = gaussian(row["BatchA"], n)
    if op in ("lyapunov", "riccati"):
        a, eyes = a / math.sqrt(n), lambda order: torch.eye(order).to(a).repeat(row["BatchA"], 1, 1)
        return [a / 4, eyes(n)] if op == "lyapunov" else [a, gaussian(row["BatchA"], row["K"]), eyes(n), eyes(row["K"])]
    if op == "det":
        a = (a + a.mH) / (8 * math.sqrt(n)) + torch.eye(n, device=DEVICE)
    if op in ("svd", "expm", "eigvals"):
        a = a / math.sqrt(n)
    if op in ("eigh", "update", "refactor", "cholesky", "trsm", "chosolve"):
        a = (a + a.mH) / (4 * math.sqrt(n)) + 2 * torch.eye(n, device=DEVICE)
    if op in ("trsm", "chosolve"):
        a = a.tril()
    return [a.contiguous()] + ([gaussian(row["BatchB"], row["K"])] if row["K"] else [])


def median(run, wait, seconds):
    runs = []
    while len(runs) < 2 + 5 or spent < seconds:  # the first two warm up
        start = time.perf_counter()
        wait(run())
        runs.append(time.perf_counter() - start)
        spent = spent + runs[-1] if len(runs) > 2 else 0
    return 1e6 * statistics.median(runs[2:])


def torch_wait(_):
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def to_jax(x):
    return jnp.asarray(x.cpu().numpy())


def torch_op(row, args):
    trained = len(args) - DATA.get(row["Op"], 0)
    inputs = [x.clone().requires_grad_(x.dtype != torch.int64) for x in args[:trained]] + args[trained:]
    leaves = [x for x in inputs if x.requires_grad]
    forward, step = [], []
    for f in OPS[row["Op"]][0]:
        cotangent = torch.randn_like(f(*args))
        forward.append(median(lambda: f(*args), torch_wait, row["Seconds"]))
        step.append(median(lambda: torch.autograd.grad(f(*inputs), leaves, cotangent), torch_wait, row["Seconds"]))
    return {"Times": [min(forward, default=0), min(step, default=0)]}


def jax_op(row, args):
    f, args = OPS[row["Op"]][1], [to_jax(x) for x in args]
    if row["Op"] == "leapfrog":
        f = functools.partial(f, row["BatchB"])
    elif row["BatchA"] < row["BatchB"] and row["Op"] not in ("kalman", "filters"):
        f = jax.vmap(f, in_axes=(None, 0))  # factors the shared matrix once

    @jax.jit
    def step(cotangent, *xs):
        trained = len(xs) - DATA.get(row["Op"], 0)
        out, pullback = jax.vjp(lambda *params: f(*params, *xs[trained:]), *xs[:trained])
        return out, [g for g in pullback(cotangent) if g.dtype != jax.dtypes.float0]  # indices have none

    forward = jax.jit(f)
    cotangent = forward(*args) + 1
    runs = lambda: forward(*args), lambda: step(cotangent, *args)
    return {"Times": [median(run, jax.block_until_ready, row["Seconds"]) for run in runs]}


# Covariances, on either library's arrays. The parameters are in model.go's order.
def co2(xp, p, x):
    r = x - x.T
    r2 = r * r
    trend = p[1] ** 2 * xp.exp(r2 * (-0.5 / p[0] ** 2))
    season = p[4] ** 2 * xp.exp(r2 * (-0.5 / p[2] ** 2) + xp.sin(r * math.pi) ** 2 * (-2 / p[3] ** 2))
    medium = p[7] ** 2 * xp.exp(-p[6] * xp.log(1 + r2 * (0.5 / (p[6] * p[5] ** 2))))  # faster than a power
    return trend + season + medium + p[9] ** 2 * xp.exp(r2 * (-0.5 / p[8] ** 2))


def rbf(xp, p, x, other=None):
    a = x / p[:-2]
    b = a if other is None else other / p[:-2]
    return p[-2] ** 2 * xp.exp(a @ b.T - 0.5 * (a * a).sum(1)[:, None] - 0.5 * (b * b).sum(1))


# Losses, of the data, the positive parameters and any others. The libraries differ in these calls alone.
TORCH = types.SimpleNamespace(
    xp=torch,
    cholesky=torch.linalg.cholesky,
    solve=lambda a, b: torch.linalg.solve_triangular(a, b.reshape(len(b), -1), upper=False).reshape(b.shape),
    eye=functools.cache(lambda n: torch.eye(n, dtype=torch.float64, device=DEVICE)),
)
JAX = types.SimpleNamespace(xp=jnp, cholesky=jax_cholesky, solve=lambda a, b: solve_triangular(a, b, lower=True), eye=jnp.eye)


def exact(kernel, lib, x, y, p):
    factor = lib.cholesky(kernel(lib.xp, p, x) + p[-1] ** 2 * lib.eye(len(y)))
    z = lib.solve(factor, y)
    return 0.5 * z @ z + lib.xp.log(factor.diagonal()).sum() + 0.5 * len(y) * math.log(2 * math.pi)


def summarise(lib, x, y, p, z):
    """Returns V·Vᵀ, V·y and the terms of the misfit that both bounds share, as graphs.SparseGP has them."""
    factor = lib.cholesky(rbf(lib.xp, p, z) + 1e-10 * p[-2] ** 2 * lib.eye(len(z)))
    cross = rbf(lib.xp, p, x, z).T  # in LAPACK's order, which spares a copy
    v = lib.solve(factor, cross)
    gram = v @ v.T
    return gram, v @ y, y @ y + len(y) * p[-2] ** 2 - gram.trace()


def noise_loss(lib, misfit, n, p):
    return 0.5 * (n * lib.xp.log(2 * math.pi * p[-1] ** 2) + misfit / p[-1] ** 2)


def titsias(lib, x, y, p, z):
    gram, projected, misfit = summarise(lib, x, y, p, z)
    factor = lib.cholesky(gram / p[-1] ** 2 + lib.eye(len(z)))
    c = lib.solve(factor, projected)
    return noise_loss(lib, misfit - c @ c / p[-1] ** 2, len(y), p) + lib.xp.log(factor.diagonal()).sum()


def hensman(lib, x, y, p, z, mean, factor):
    gram, projected, misfit = summarise(lib, x, y, p, z)
    root = lib.xp.tril(factor)
    moment = mean[:, None] * mean + root @ root.T
    misfit = misfit - 2 * mean @ projected + (moment * gram).sum()
    divergence = 0.5 * (moment.trace() - len(z)) - lib.xp.log(abs(root.diagonal())).sum()
    return 50 * noise_loss(lib, misfit, len(y), p) + divergence  # minibatches, in sparse.go


LOSSES = {"co2": functools.partial(exact, co2), "rbf": functools.partial(exact, rbf), "titsias": titsias, "hensman": hensman}


def torch_model(row, args):
    x, y, *params = args
    params = [p.clone().requires_grad_() for p in params]
    adam = torch.optim.Adam(params, lr=row["Model"]["LearningRate"])

    def step():
        loss = LOSSES[row["Op"]](TORCH, x, y, params[0].exp(), *params[1:])
        adam.zero_grad()
        loss.backward()
        adam.step()
        return loss

    return {"Loss": step().item(), "Times": [0, median(step, torch_wait, row["Seconds"])]}


def jax_model(row, args):
    x, y, *params = map(to_jax, args)

    def objective(params, x, y):
        return LOSSES[row["Op"]](JAX, x, y, jnp.exp(params[0]), *params[1:])

    def update(t, grad, param, mean, square):
        mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad**2
        change = mean / (1 - 0.9**t) / (jnp.sqrt(square / (1 - 0.999**t)) + 1e-8)
        return param - row["Model"]["LearningRate"] * change, mean, square

    @jax.jit
    def adam(states, t, x, y):
        loss, grads = jax.value_and_grad(objective)([s[0] for s in states], x, y)
        return loss, ([update(t, grad, *s) for grad, s in zip(grads, states)], t + 1)

    state = [(p, 0 * p, 0 * p) for p in params], jnp.ones(())

    def step():
        nonlocal state
        loss, state = adam(*state, x, y)
        return loss, state

    return {"Loss": float(step()[0]), "Times": [0, median(step, jax.block_until_ready, row["Seconds"])]}


def answer(row):
    if row["Op"] in ("penta", "bandet"):  # neither library has them
        return {}
    torch.manual_seed(0)
    if "Model" in row:
        x, y, params = (torch.tensor(row["Model"][k], dtype=torch.float64, device=DEVICE) for k in ("X", "Y", "Params"))
        free = [torch.tensor(a["Data"], dtype=torch.float64, device=DEVICE).reshape(a["Shape"]) for a in row["Model"]["Free"] or []]
        args, sides = (x.reshape(len(y), -1), y, params.log(), *free), {"Torch": torch_model, "JAX": jax_model}
    else:
        args, sides = operands(row), {"Torch": torch_op, "JAX": jax_op}
    reply = {}
    for name, side in sides.items():
        reply[name] = side(row, args)
        torch.cuda.empty_cache()
        time.sleep(0.2)  # idle BLAS and OpenMP threads spin for this long, which would slow whoever is next
    return reply


blas = "MKL" if torch.backends.mkl.is_available() else "no MKL"
print(json.dumps(f"PyTorch {torch.__version__} ({blas}, {torch.get_num_threads()} threads), JAX {jax.__version__}"), flush=True)
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
