// The plugin in headless Chromium, on files that `wsg-bake` makes. Both programs must be on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "wsg-three-"));
const imports = { three: "/node_modules/three/build/three.module.js", "three/addons/": "/node_modules/three/examples/jsm/" };
const complaints = [];
let browser, page;

before(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
  page = await browser.newPage();
  page.on("console", (message) => /THREE|WsgLod/.test(message.text()) && complaints.push(message.text()));
  // Every request is answered from the disk, so no server runs.
  await page.route("http://localhost/**", (route) => {
    const path = new URL(route.request().url()).pathname;
    const body = `<script type="importmap">${JSON.stringify({ imports })}</script>`;
    return route.fulfill(path === "/" ? { contentType: "text/html", body } : { path: join(path.endsWith(".glb") ? folder : root, path) });
  });
  await page.goto("http://localhost/");
});

afterEach(() => assert.deepEqual(complaints.splice(0), []));

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

function bake(model, flags) {
  const args = [join(root, "../../testdata/models", model), "-o", join(folder, "out.glb"), "--json", ...flags];
  return JSON.parse(execFileSync("wsg-bake", args, { encoding: "utf8", stdio: "pipe" })).files[0];
}

function draw(views, options) {
  const inPage = async (args) => (await import("/test/page.js")).draw("/out.glb", ...args);
  return page.evaluate(inPage, [views, options]);
}

for (const [kind, flags] of [["plain", []], ["compressed", ["--quantize", "--compress"]]]) {
  test(`a ${kind} model of many parts loses triangles as it recedes, and looks the same`, async () => {
    const whole = bake("showpiece.glb", flags).model.levels[0].triangles;
    const [exact] = await draw([3], { pixelError: 1e-6 });
    assert.deepEqual([exact.triangles, exact.exactTriangles], [whole, whole]);
    assert.ok(exact.difference < 1e-3, `${exact.difference}`);
    const views = await draw([3, 10, 40]);
    assert.ok(views[0].triangles > views[1].triangles && views[1].triangles > views[2].triangles, JSON.stringify(views));
    assert.ok(views[2].triangles < whole / 10 && views.every((view) => view.difference < 0.25), JSON.stringify(views));
  });

  test(`a ${kind} mesh switches at its measured size, under any lens and scale`, async () => {
    const { levels } = bake("pebble.ply", ["--levels", "5", "--looks=false", ...flags]).model;
    for (const options of [{ fov: 50 }, { fov: 20, scale: 7 }, { fov: 50, pixelError: 0.25 }]) {
      const focal = 128 / Math.tan((options.fov * Math.PI) / 360);
      const step = (focal * levels[3].switch_error * (options.scale ?? 1)) / (options.pixelError ?? 1);
      // Coming closer, it is level 3 up to the threshold. Going away again, only from a quarter beyond it.
      const views = await draw([1.3, 1.03, 0.97, 1.2, 1.3], { ...options, step });
      assert.deepEqual(views.map((view) => view.triangles), [3, 3, 2, 2, 3].map((level) => levels[level].triangles));
    }
  });

  test(`a ${kind} skinned mesh follows every clip at a coarse level`, async () => {
    const { levels } = bake("arm.glb", ["--levels", "3", ...flags]).model;
    const [near, far] = await draw([0.1, 200]);
    assert.deepEqual([near.levels, far.levels], [[0], [2]]);
    for (const clip of ["bend", "flex", "hop"]) {
      const [view] = await draw([2], { clip, pixelError: 1e6 });
      assert.equal(view.triangles, levels[2].triangles);
      assert.ok(view.difference < 0.06 && view.motion > 3 * view.difference, JSON.stringify(view));
    }
  });
}
