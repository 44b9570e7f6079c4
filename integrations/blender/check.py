"""Checks what Blender makes of a baked .glb. `wsg-bake` must be on the PATH.

blender --background --factory-startup --python-exit-code 1 --python integrations/blender/check.py
"""

import json
import re
import struct
import subprocess
import tempfile
from pathlib import Path

import bpy
import numpy
from mathutils import Vector

# Blender 3.4's importer uses this alias, which Debian's NumPy has dropped.
numpy.bool = bool

MODELS = Path(__file__).resolve().parents[2] / "testdata" / "models"
HOLDER = "levels of detail"


def with_part_on_bone(folder: Path) -> Path:
    """The skinned arm, with a small rigid copy of it that hangs on its last joint."""
    glb = (MODELS / "arm.glb").read_bytes()
    (length,) = struct.unpack_from("<I", glb, 12)
    document = json.loads(glb[20 : 20 + length])
    primitive = document["meshes"][0]["primitives"][0]
    attributes = {name: primitive["attributes"][name] for name in ("POSITION", "NORMAL")}
    document["meshes"].append({"primitives": [{"attributes": attributes, "indices": primitive["indices"]}]})
    joint = document["nodes"][document["skins"][0]["joints"][-1]]
    joint.setdefault("children", []).append(len(document["nodes"]))
    part = {"name": "tool", "mesh": len(document["meshes"]) - 1, "translation": [0.5, 1, 0], "scale": [0.2] * 3}
    document["nodes"].append(part)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + glb[20 + length :]
    path = folder / "source.glb"
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path


def import_baked(source: Path, output: Path, flags: list[str]) -> None:
    subprocess.run(["wsg-bake", source, "-o", output, "--levels", "3", *flags], check=True, stdout=subprocess.DEVNULL)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(output))
    bpy.context.scene.frame_set(0)


def levels_of(name: str) -> list[bpy.types.Object]:
    """The objects that draw the node `name`, from the finest."""
    found = [it for it in bpy.data.objects if it.type == "MESH" and re.fullmatch(rf"{name}(_LOD\d)?(\.\d+)?", it.name)]
    return sorted(found, key=lambda it: -len(it.data.polygons))


def center(level: bpy.types.Object) -> Vector:
    posed = level.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return sum((posed.matrix_world @ Vector(corner) for corner in posed.bound_box), Vector()) / 8


def check_levels_lie_together(name: str) -> None:
    levels = levels_of(name)
    assert [len(it.data.polygons) for it in levels] == [1024, 512, 256], list(bpy.data.objects)
    centers = [center(it) for it in levels]
    assert all((it - centers[0]).length < 0.05 for it in centers), (name, centers)


def is_below_holder(level: bpy.types.Object) -> bool:
    """Whether hiding the hierarchy of the empty `HOLDER` hides it."""
    return level.parent is not None and (level.parent.name == HOLDER or is_below_holder(level.parent))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, baked, again = with_part_on_bone(folder), folder / "baked.glb", folder / "again.glb"
        for origin, output, flags in [(source, baked, []), (baked, again, []), (source, baked, ["--quantize"])]:
            import_baked(origin, output, flags)
            check_levels_lie_together("arm")
            check_levels_lie_together("tool")
            assert [is_below_holder(it) for it in levels_of("tool")] == [False, True, True]
            assert sum(it.name.startswith(HOLDER) for it in bpy.data.objects) == 1

        import_baked(source, baked, ["--lod-style", "nodes"])
        at_rest = center(levels_of("tool")[0])
        bpy.context.scene.frame_set(bpy.context.scene.render.fps // 2)
        assert (center(levels_of("tool")[0]) - at_rest).length > 0.2, "the clip must move the part"
        check_levels_lie_together("arm")
        check_levels_lie_together("tool")

        import_baked(MODELS / "showpiece.glb", baked, ["--far", "proxy"])
        finest, *coarser = levels_of("whole")
        assert finest.name == "whole" and not is_below_holder(finest)
        assert coarser and all(is_below_holder(it) for it in coarser), coarser
    print(f"Blender {bpy.app.version_string} puts every level where level 0 is")


main()
