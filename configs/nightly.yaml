# A growing corpus from three rigs. Run the same line every night: only what is new is read.
store: /data/slowsight/lab
size: 48x64
settle: 600            # Leave files modified in the last ten minutes for the next run.
index: true            # Keep searches fast. It needs the extra of that name.

sources:
  - /data/handheld
  - path: /data/arena/**/*.avi
    exclude: [calibration, "*_test.avi"]
    crop: [0, 80, 480, 480]    # top, left, height, width
    fps: 10
  - path: /data/microscope
    intensity: [100, 4095]     # 12-bit counts, on one scale for every stack
    fps: 20                    # These stacks record no times.

layers:
  -2: {lag: 0.2s}
  -1: {lag: 0.4s}
