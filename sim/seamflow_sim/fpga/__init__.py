"""From a component to a routed FPGA, with Yosys and nextpnr."""
