import { Box3, InstancedMesh, LOD, Matrix4, Mesh, SkinnedMesh, Sphere, Vector3 } from "three";
import type { Camera, Intersection, Object3D, Raycaster } from "three";

/** How levels are picked. It is read in every frame, so it can be changed at any time. */
export interface LodSettings {
  /** What is drawn to, such as `renderer.domElement`. Its height is in device pixels. */
  canvas: { readonly height: number };
  /** The error that a level may show, in pixels. Default: 1. */
  pixelError?: number;
}

/** Going coarser waits until the size is this share of the threshold, so that nothing flickers there. */
const HYSTERESIS = 0.8;

const [box, sphere, eye, worldFromMesh] = [new Box3(), new Sphere(), new Vector3(), new Matrix4()];

/** A `LOD` that goes by its size on screen. The `distance` of each of its levels is only that level's number. */
export class ScreenSizeLOD extends LOD {
  /** For levels 1 and up, the diameter in pixels from which on each is within one pixel of error. */
  switchSizes: number[] = [];
  settings: LodSettings = { canvas: { height: 1080 } };
  private level: number | undefined;

  override getCurrentLevel(): number {
    return this.level ?? 0;
  }

  override update(camera: Camera): void {
    const size = this.sizeOnScreen(camera) / (this.settings.pixelError ?? 1);
    const last = this.level ?? Infinity;
    this.level = this.switchSizes.filter((limit, finer) => size <= limit * (finer >= last ? HYSTERESIS : 1)).length;
    this.levels.forEach(({ object }, level) => (object.visible = level === this.level));
  }

  /** Rays meet level 0, so that what they hit does not depend on the camera. */
  override raycast(raycaster: Raycaster, intersects: Intersection[]): false {
    raycaster.intersectObjects(this.levels.slice(0, 1).map((level) => level.object), true, intersects);
    return false;
  }

  override copy(source: this): this {
    [this.switchSizes, this.settings] = [source.switchSizes, source.settings];
    return super.copy(source);
  }

  /** The diagonal of level 0's box in pixels, at the distance of its nearest point. */
  private sizeOnScreen(camera: Camera): number {
    let shown: Mesh | undefined;
    box.makeEmpty();
    this.levels[0]?.object.traverse((mesh) => {
      if (mesh instanceof Mesh) {
        if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
        box.union(mesh.geometry.boundingBox);
        shown = mesh;
      }
    });
    if (!shown) return Infinity;

    worldFromMesh.copy(shown.matrixWorld);
    // A skinned mesh is placed by its joints, and not by its node.
    if (shown instanceof SkinnedMesh && shown.skeleton.bones[0] && shown.skeleton.boneInverses[0]) {
      worldFromMesh.multiplyMatrices(shown.skeleton.bones[0].matrixWorld, shown.skeleton.boneInverses[0]);
    }
    let diameter = 2 * box.getBoundingSphere(sphere).applyMatrix4(worldFromMesh).radius;
    // All instances share a level, so the largest is taken to stand nearest.
    if (shown instanceof InstancedMesh) {
      if (!shown.boundingSphere) shown.computeBoundingSphere();
      sphere.copy(shown.boundingSphere ?? sphere).applyMatrix4(worldFromMesh);
      diameter *= largestScale(shown);
    }

    const projection = camera.projectionMatrix.elements;
    const isPerspective = projection[15] === 0;
    const distance = Math.max(sphere.distanceToPoint(eye.setFromMatrixPosition(camera.matrixWorld)), 0);
    return (diameter * Math.abs(projection[5]) * this.settings.canvas.height) / 2 / (isPerspective ? distance : 1);
  }
}

const largestScales = new WeakMap<InstancedMesh, { version: number; scale: number }>();

function largestScale(mesh: InstancedMesh): number {
  let known = largestScales.get(mesh);
  if (known?.version !== mesh.instanceMatrix.version) {
    known = { version: mesh.instanceMatrix.version, scale: 0 };
    for (let index = 0, matrix = new Matrix4(); index < mesh.count; index++) {
      mesh.getMatrixAt(index, matrix);
      known.scale = Math.max(known.scale, matrix.getMaxScaleOnAxis());
    }
    largestScales.set(mesh, known);
  }
  return known.scale;
}
