{"patcher": {"fileversion": 1, "rect": [80, 80, 520, 300], "boxes": [
  {"box": {"id": "obj-1", "maxclass": "comment", "patching_rect": [30, 15, 460, 20], "text": "A flash for each phrase. streamseg demo --osc 127.0.0.1:7400"}},
  {"box": {"id": "obj-2", "maxclass": "newobj", "patching_rect": [30, 50, 110, 22], "numinlets": 1, "numoutlets": 1, "text": "udpreceive 7400"}},
  {"box": {"id": "obj-3", "maxclass": "newobj", "patching_rect": [30, 90, 210, 22], "numinlets": 2, "numoutlets": 2, "text": "route /streamseg/boundary/phrase"}},
  {"box": {"id": "obj-4", "maxclass": "button", "patching_rect": [30, 130, 120, 120], "numinlets": 1, "numoutlets": 1}}
], "lines": [
  {"patchline": {"source": ["obj-2", 0], "destination": ["obj-3", 0]}},
  {"patchline": {"source": ["obj-3", 0], "destination": ["obj-4", 0]}}
]}}
