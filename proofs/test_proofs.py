"""`make prove`: every proof holds, and fails once a fault has been planted in its block."""

import buffers
import memory_port
import pytest
import register_port

PROOFS = buffers.PROOFS | memory_port.PROOFS | register_port.PROOFS
INDUCTION_CLOCKS = 5
"""A proof's claims, once they have held for this long, imply themselves a clock later."""


@pytest.mark.parametrize("name", PROOFS)
def test_it_holds(name, tmp_path):
    assert PROOFS[name].build().check("prove", INDUCTION_CLOCKS, tmp_path) == "PASS"


@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name in PROOFS for fault in PROOFS[name].faults]
)
def test_it_finds_a_planted_fault(name, fault, tmp_path):
    proof = PROOFS[name]
    circuit = proof.build()
    proof.faults[fault](circuit)
    assert circuit.check("bmc", proof.fault_clocks, tmp_path) == "FAIL"
