// Runs in the browser: loads a model, and draws it from a distance.

import * as THREE from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { WsgLodPlugin } from "../dist/index.js";

const SIDE = 256;
const renderer = new THREE.WebGLRenderer();
renderer.setSize(SIDE, SIDE);

/**
 * For each view, compares what a copy of the model draws with what the loader alone draws.
 * A view is a distance from the model's sphere, in units of `step`, which is the sphere's radius by default.
 */
export async function draw(url, views, { fov = 50, scale = 1, pixelError = 1, clip, step } = {}) {
  const loader = () => new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
  const plugin = (parser) => new WsgLodPlugin(parser, { canvas: renderer.domElement, pixelError });
  const files = await Promise.all([loader().register(plugin), loader()].map((it) => it.loadAsync(url)));
  const [own, plain] = files.map((gltf, isPlain) => {
    const model = clone(gltf.scene);
    model.scale.setScalar(scale);
    model.updateMatrixWorld(true);
    const sphere = new THREE.Box3().setFromObject(model).getBoundingSphere(new THREE.Sphere());
    if (clip) {
      const [mixer, chosen] = [new THREE.AnimationMixer(model), THREE.AnimationClip.findByName(gltf.animations, clip)];
      // The loader alone has no nodes for the tracks of coarser levels, and would warn of them.
      chosen.tracks = chosen.tracks.filter((track) => !isPlain || !/_LOD[1-9]/.test(track.name));
      mixer.clipAction(chosen).play();
      mixer.setTime(chosen.duration / 2);
    }
    return { sphere, scene: lit(model) };
  });
  const [{ center, radius }, atRest] = [plain.sphere, lit(files[1].scene)];
  return views.map((steps) => {
    const distance = radius + steps * (step ?? radius);
    const camera = new THREE.PerspectiveCamera(fov, 1, 0.1 * distance, 10 * distance);
    camera.position.copy(center).z += distance;
    const [shown, exact] = [own, plain].map(({ scene }) => picture(scene, camera));
    const levels = own.scene.getObjectsByProperty("isLOD", true).map((lod) => lod.getCurrentLevel());
    // What the clip changes, which a level that ignored it would differ by.
    const motion = clip && difference(exact, picture(atRest, camera));
    return { levels, triangles: shown.triangles, exactTriangles: exact.triangles, difference: difference(exact, shown), motion };
  });
}

/** The summed differences, over the first picture's summed light. */
function difference(a, b) {
  const light = a.pixels.reduce((sum, value) => sum + value, 0);
  return a.pixels.reduce((sum, value, at) => sum + Math.abs(value - b.pixels[at]), 0) / light;
}

function lit(model) {
  return new THREE.Scene().add(model, new THREE.HemisphereLight(0xffffff, 0x606060, 3));
}

function picture(scene, camera) {
  renderer.render(scene, camera);
  const [context, rgba] = [renderer.getContext(), new Uint8Array(4 * SIDE * SIDE)];
  context.readPixels(0, 0, SIDE, SIDE, context.RGBA, context.UNSIGNED_BYTE, rgba);
  return { pixels: rgba.filter((_, at) => at % 4 < 3), triangles: renderer.info.render.triangles };
}
