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
  /** For levels 1 and up, the largest diameter in pixels at which each is within one pixel of error. */
  switchSizes: number[] = [];
  /** The plugin's settings, which all of its objects and their copies share. */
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

  /** Of the levels, rays meet only level 0, so that what they hit does not depend on the camera. */
  override raycast(raycaster: Raycaster, intersects: Intersection[]): false {
    raycaster.intersectObjects(this.children.filter((child) => levelOf(this, child) <= 0), true, intersects);
    return false;
  }

  /** Unlike a plain `LOD`, it also copies the children that are not levels. */
  override copy(source: this, recursive = true): this {
    super.copy(source);
    [this.switchSizes, this.settings] = [[...source.switchSizes], source.settings];
    for (const child of source.children) {
      if (recursive && levelOf(source, child) < 0) this.add(child.clone());
    }
    return this;
  }

  /** The diagonal of level 0's box in pixels, at the distance of the nearest point of its sphere. */
  private sizeOnScreen(camera: Camera): number {
    eye.setFromMatrixPosition(camera.matrixWorld);
    box.makeEmpty();
    let primitive: Mesh | undefined;
    let instancesDistance = Infinity;
    this.levels[0]?.object.traverse((mesh) => {
      if (!(mesh instanceof Mesh)) return;
      if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
      box.union(mesh.geometry.boundingBox);
      if (mesh instanceof InstancedMesh) instancesDistance = Math.min(instancesDistance, distanceToInstances(mesh, eye));
      primitive = mesh;
    });
    if (!primitive) return Infinity;

    worldFromMesh.copy(primitive.matrixWorld);
    // A skinned mesh is placed by its joints, and not by its node.
    if (primitive instanceof SkinnedMesh && primitive.skeleton.bones[0] && primitive.skeleton.boneInverses[0]) {
      worldFromMesh.multiplyMatrices(primitive.skeleton.bones[0].matrixWorld, primitive.skeleton.boneInverses[0]);
    }
    box.getBoundingSphere(sphere).applyMatrix4(worldFromMesh);
    let [diameter, distance] = [2 * sphere.radius, sphere.distanceToPoint(eye)];
    // All instances share a level, so the largest is taken to stand nearest.
    if (primitive instanceof InstancedMesh) [diameter, distance] = [diameter * largestScale(primitive), instancesDistance];

    const projection = camera.projectionMatrix.elements;
    const isPerspective = projection[15] === 0;
    const focalPixels = (Math.abs(projection[5]) * this.settings.canvas.height) / 2;
    return (diameter * focalPixels) / (isPerspective ? Math.max(distance, 0) : 1);
  }
}

/** The number of the level that `child` is, or -1 if it is none. */
function levelOf(lod: LOD, child: Object3D): number {
  return lod.levels.findIndex((level) => level.object === child);
}

/** From a point of the world to the sphere around all instances; negative inside it. */
function distanceToInstances(mesh: InstancedMesh, point: Vector3): number {
  if (!mesh.boundingSphere) mesh.computeBoundingSphere();
  return sphere.copy(mesh.boundingSphere!).applyMatrix4(mesh.matrixWorld).distanceToPoint(point);
}

const largestScales = new WeakMap<InstancedMesh, { version: number; scale: number }>();

/** The largest scale of any instance. It is found again only after the instances' matrices have changed. */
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
