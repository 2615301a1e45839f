"""The AXI4-Lite slave answers each request once, and holds its answer until that is taken."""

from amaranth.hdl import Cat
from formal import Circuit, Proof
from small import SIZING

from seamflow_hdl.core.control.register_file import RegisterFile


def register_port() -> Circuit:
    block = RegisterFile(SIZING)
    circuit, bus = Circuit(block), block.bus
    circuit.free(bus.awvalid, bus.awaddr, bus.wvalid, bus.wdata, bus.wstrb, bus.bready)
    circuit.free(bus.arvalid, bus.araddr, bus.rready, block.result_address.value)
    circuit.assume(circuit.kept_until_taken(bus.awvalid, bus.awready, bus.awaddr))
    circuit.assume(circuit.kept_until_taken(bus.wvalid, bus.wready, Cat(bus.wdata, bus.wstrb)))
    circuit.assume(circuit.kept_until_taken(bus.arvalid, bus.arready, bus.araddr))

    read_answer = Cat(bus.rdata, bus.rresp)
    circuit.claim("a write's answer is held", circuit.kept_until_taken(bus.bvalid, bus.bready, bus.bresp))
    circuit.claim("a read's answer is held", circuit.kept_until_taken(bus.rvalid, bus.rready, read_answer))

    writes, reads = bus.awvalid & bus.awready, bus.arvalid & bus.arready
    circuit.claim("an address is taken with its data", writes == (bus.wvalid & bus.wready))
    writes_owed = circuit.count("writes_owed", 2, up=writes, down=bus.bvalid & bus.bready)
    reads_owed = circuit.count("reads_owed", 2, up=reads, down=bus.rvalid & bus.rready)
    circuit.claim("each write gets one answer", writes_owed == sum(circuit["taking_effect"]) + bus.bvalid)
    circuit.claim("one write is under way at a time", writes_owed + bus.awready <= 1)
    circuit.claim("each read gets one answer", reads_owed == bus.rvalid)
    circuit.claim("one read is under way at a time", reads_owed + bus.arready + circuit["decoded"] <= 1)
    return circuit


def _answer_is_not_held(circuit: Circuit) -> None:
    circuit.override("bus__rvalid", circuit["bus__arready"])


PROOFS = {
    "register port": Proof(register_port, fault_clocks=8, faults={"answer not held": _answer_is_not_held})
}
