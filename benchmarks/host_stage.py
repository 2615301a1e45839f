"""Every figure of docs/host-stage.md. Each part also runs alone."""

import host_cleanup
import host_segments
import host_speed
import host_vfc

if __name__ == "__main__":
    for part in (host_vfc, host_cleanup, host_segments, host_speed):
        print(f"\n== {part.__doc__}\n", flush=True)
        part.main()
