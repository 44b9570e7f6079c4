// What the plugin's objects do without being drawn, which needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { BoxGeometry, Group, InstancedMesh, Matrix4, Mesh, PerspectiveCamera, Raycaster, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { clone } from "three/addons/utils/SkeletonUtils.js";
import { ScreenSizeLOD, WsgLodPlugin } from "wsg-three";

const settings = { canvas: { height: 200 } };
const names = (objects) => objects.map((object) => object.name);
const cube = (name) => Object.assign(new Mesh(new BoxGeometry()), { name });

function lodOf(fine, switchSize) {
  const lod = Object.assign(new ScreenSizeLOD(), { settings, switchSizes: [switchSize] });
  return lod.addLevel(fine, 0).addLevel(cube("coarse"), 1);
}

function load(extras) {
  const nodes = [{ name: "tree", extensions: { MSFT_lod: { ids: [2] } }, extras }, { name: "ground" }, { name: "tree_LOD1" }];
  const document = { asset: { version: "2.0" }, scenes: [{ nodes: [0, 1] }], nodes };
  return new GLTFLoader().register((parser) => new WsgLodPlugin(parser, settings)).parseAsync(JSON.stringify(document), "");
}

test("a LOD has its node's name, and its index among its siblings", async () => {
  const { scene } = await load({ MSFT_screencoverage: [0.25, 0] });
  assert.deepEqual(names(scene.children), ["tree", "ground"]);
  assert.deepEqual(names(scene.children[0].children), ["tree_LOD0", "tree_LOD1"]);
  assert.deepEqual(scene.children[0].switchSizes, [540]);
});

test("a node without coverages stays as it is, with a warning", async (context) => {
  const warn = context.mock.method(console, "warn", () => {});
  const { scene } = await load({});
  assert.deepEqual(scene.getObjectsByProperty("isLOD", true), []);
  assert.match(warn.mock.calls[0].arguments[0], /node 0 has no MSFT_screencoverage/);
});

test("rays hit level 0 and what the program has attached", () => {
  const lod = lodOf(cube("fine"), 10).add(cube("hat").translateZ(2));
  lod.updateMatrixWorld();
  const hits = new Raycaster(new Vector3(0.1, 0.2, 9), new Vector3(0, 0, -1)).intersectObject(lod);
  assert.deepEqual(names(hits.map((hit) => hit.object)), ["hat", "fine"]);
});

test("a copy has what the program has attached", () => {
  const lod = lodOf(cube("fine"), 10).add(cube("hat"));
  for (const copy of [lod.clone(), clone(lod)]) {
    assert.deepEqual([names(copy.children), copy.levels.length], [["fine", "coarse", "hat"], 2]);
  }
  assert.deepEqual(names(lod.clone(false).children), ["fine", "coarse"]);
});

test("instances go by the largest one, at the distance of their nearest primitive", () => {
  const primitives = [0, -8].map((z) => new InstancedMesh(new BoxGeometry().translate(0, 0, z), undefined, 2));
  for (const primitive of primitives) {
    primitive.setMatrixAt(0, new Matrix4().makeScale(2, 2, 2));
    primitive.setMatrixAt(1, new Matrix4());
  }
  // The focal length is 100 pixels, and the sphere of the nearer primitive has a radius of √3.
  const camera = new PerspectiveCamera(90).translateZ(20 + Math.sqrt(3));
  camera.updateMatrixWorld();
  const size = (2 * Math.hypot(1, 1, 9) * 100) / 20;
  const levels = [0.99, 1.01].map((share) => {
    const lod = lodOf(new Group().add(...primitives), share * size);
    lod.update(camera);
    return lod.getCurrentLevel();
  });
  assert.deepEqual(levels, [0, 1]);
});
