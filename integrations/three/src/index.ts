import type { Object3D } from "three";
import type { GLTF, GLTFLoaderPlugin, GLTFParser } from "three/addons/loaders/GLTFLoader.js";

import { ScreenSizeLOD, type LodSettings } from "./screen-size-lod.js";

export { ScreenSizeLOD, type LodSettings };

/** `wsg-bake` sets `MSFT_screencoverage` for one pixel of error on a screen of this many lines. */
const SCREEN_LINES = 1080;

interface NodeJson {
  extensions?: { MSFT_lod?: { ids?: number[] } };
  extras?: { MSFT_screencoverage?: number[] };
}

/**
 * Turns each node that has `MSFT_lod` into a {@link ScreenSizeLOD}.
 *
 * ```ts
 * loader.register((parser) => new WsgLodPlugin(parser, { canvas: renderer.domElement }));
 * ```
 */
export class WsgLodPlugin implements GLTFLoaderPlugin {
  readonly name = "MSFT_lod";

  constructor(
    private readonly parser: GLTFParser,
    private readonly settings: LodSettings,
  ) {}

  async afterRoot(gltf: GLTF): Promise<void> {
    const nodes: NodeJson[] = this.parser.json.nodes ?? [];
    const replace = async (node: NodeJson, index: number) => {
      const [ids, coverages] = [node.extensions?.MSFT_lod?.ids, node.extras?.MSFT_screencoverage];
      if (!ids) return;
      if (!coverages || coverages.length < ids.length) {
        console.warn(`WsgLodPlugin: node ${index} has no MSFT_screencoverage for its levels, and stays at level 0.`);
        return;
      }
      const levels: Object3D[] = await Promise.all([index, ...ids].map((id) => this.parser.getDependency("node", id)));
      const lod = new ScreenSizeLOD();
      lod.settings = this.settings;
      lod.switchSizes = coverages.slice(0, ids.length).map((share) => SCREEN_LINES * Math.sqrt(share));
      replaceLevel0(lod, levels, gltf);
    };
    await Promise.all(nodes.map(replace));
  }
}

/** Puts `lod` where level 0 is in the tree, with its name and transform, so that a program moves all levels by that name. */
function replaceLevel0(lod: ScreenSizeLOD, levels: Object3D[], gltf: GLTF): void {
  const first = levels[0];
  if (!first?.parent) return;
  lod.position.copy(first.position);
  lod.quaternion.copy(first.quaternion);
  lod.scale.copy(first.scale);
  lod.userData = first.userData;
  // `add` appends, and a program may find a part by its index among its siblings.
  const siblings = first.parent.add(lod).children;
  siblings.splice(siblings.indexOf(first), 0, ...siblings.splice(-1));
  if (first.name && !first.name.endsWith("_LOD0")) {
    [lod.name, first.name] = [first.name, `${first.name}_LOD0`];
    for (const track of gltf.animations.flatMap((clip) => clip.tracks)) {
      if (track.name === `${lod.name}.morphTargetInfluences`) track.name = `${first.name}.morphTargetInfluences`;
    }
  }
  lod.updateMatrix();
  const lodFromParent = lod.matrix.clone().invert();
  levels.forEach((level, number) => {
    level.updateMatrix();
    // Equal transforms are not divided, since a scale of 0 has no inverse.
    const matrix = level.matrix.equals(lod.matrix) ? level.matrix.identity() : level.matrix.premultiply(lodFromParent);
    matrix.decompose(level.position, level.quaternion, level.scale);
    level.visible = number === 0;
    lod.addLevel(level, number);
  });
}
