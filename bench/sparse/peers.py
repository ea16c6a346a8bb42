"""Times CHOLMOD, or SuperLU for a matrix that is not positive definite. Reads a request as JSON, and writes a timing."""
import ctypes
import json
import subprocess
import sys
import tempfile
import time

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

# CHOLMOD is called from C, which keeps its workspace between solves. Its own OpenMP loops slow it down on
# a few cores, so the driver answers for the OpenMP runtime and runs them in place. Only the BLAS has threads.
DRIVER = r"""
#include <suitesparse/cholmod.h>

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }
void GOMP_parallel(void (*region)(void *), void *shared, unsigned team, unsigned binding) { region(shared); }

static cholmod_common common;
static cholmod_sparse matrix;
static cholmod_factor *factor;
static cholmod_dense *rhs, *solution, *work[2];

void load(int n, int *starts, int *rows, double *values) {
    cholmod_start(&common);
    matrix.nrow = matrix.ncol = n;
    matrix.nzmax = starts[n];
    matrix.p = starts, matrix.i = rows, matrix.x = values;
    matrix.stype = -1, matrix.xtype = CHOLMOD_REAL, matrix.sorted = matrix.packed = 1;
    rhs = cholmod_ones(n, 1, CHOLMOD_REAL, &common);
}

long order(int by_metis) {
    cholmod_free_factor(&factor, &common);
    common.nmethods = 1;
    common.method[0].ordering = by_metis ? CHOLMOD_METIS : CHOLMOD_AMD;
    factor = cholmod_analyze(&matrix, &common);
    return factor ? common.lnz : 0;
}

int factor_and_solve(void) {
    cholmod_factorize(&matrix, factor, &common);
    return common.status == CHOLMOD_OK && cholmod_solve2(CHOLMOD_A, factor, rhs, 0, &solution, 0, work, work + 1, &common);
}
"""


def least(seconds, run):
    best, end, runs = float("inf"), time.perf_counter() + seconds, 0
    while runs < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        if not run():
            sys.exit("the factorization failed")
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return 1e3 * best


def cholmod(a, seconds):
    with tempfile.TemporaryDirectory() as folder:
        library, root = folder + "/driver.so", sys.prefix
        command = f"cc -shared -fPIC -xc - -o {library} -I{root}/include -L{root}/lib -Wl,-rpath,{root}/lib -lcholmod"
        subprocess.run(command.split(), input=DRIVER, text=True, check=True)
        driver = ctypes.CDLL(library)
    starts, rows = a.indptr.astype(np.int32), a.indices.astype(np.int32)
    driver.load(a.shape[0], starts.ctypes, rows.ctypes, a.data.ctypes)
    for by_metis in 0, 1:
        fills = []
        cold = least(seconds, lambda: fills.append(driver.order(by_metis)) or driver.factor_and_solve())
        yield cold, least(seconds, driver.factor_and_solve), fills[0]


def superlu(a, seconds):
    b = np.ones(a.shape[0])
    for settings in {}, {"permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}:
        # SciPy cannot keep an analysis, so every run is cold.
        cold = least(seconds, lambda: scipy.sparse.linalg.splu(a, **settings).solve(b).any())
        yield cold, cold, scipy.sparse.linalg.splu(a, **settings).nnz


request = json.load(sys.stdin)
entries = request["matrix"]
a = scipy.sparse.csc_array((np.array(entries["Values"], float), (entries["Rows"], entries["Cols"])), shape=(entries["M"], entries["N"]))
figures = (cholmod if request["definite"] else superlu)(a, request["seconds"])
json.dump(dict(zip(("Cold", "Forward", "Fill"), map(min, zip(*figures)))), sys.stdout)
