// Writes this folder's files with the reference encoders of Draco and Basis Universal. It needs Linux on x86-64.
const { execFileSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { NodeIO } = require("@gltf-transform/core");
const { KHRDracoMeshCompression } = require("@gltf-transform/extensions");
const draco = require("draco3dgltf");

const [WIDTH, HEIGHT] = [64, 32];

// Every channel differs and nothing is symmetric, so a swap or a flip shows.
function picture() {
  const header = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, WIDTH, 0, HEIGHT, 0, 32, 0x28];
  const texels = Array.from({ length: WIDTH * HEIGHT }, (_, index) => {
    const [x, y] = [index % WIDTH, Math.floor(index / WIDTH)];
    const [red, green, blue] = [4 * x, 8 * y, x < 20 && y < 12 ? 230 : 30];
    return [blue, green, red, 255 - 2 * x - 3 * y];
  });
  return Buffer.from([...header, ...texels.flat()]);
}

function writeTextures() {
  const program = require.resolve("basis_universal/bin/basisu");
  fs.chmodSync(program, 0o755);
  const source = path.join(__dirname, "picture.tga");
  fs.writeFileSync(source, picture());
  for (const [name, flags] of [["etc1s", ["-q", "255"]], ["uastc", ["-uastc"]]]) {
    const texture = path.join(__dirname, `${name}.ktx2`);
    execFileSync(program, ["-ktx2", "-mipmap", "-no_multithreading", ...flags, source, "-output_file", texture]);
  }
}

// Edgebreaker reorders vertices, which a morph target beside the stream could not follow.
async function writeMeshes() {
  const io = new NodeIO()
    .registerExtensions([KHRDracoMeshCompression])
    .registerDependencies({ "draco3d.encoder": await draco.createEncoderModule() });
  for (const [model, method] of [["terrain", "EDGEBREAKER"], ["arm", "SEQUENTIAL"]]) {
    const document = await io.read(path.join(__dirname, `../models/${model}.glb`));
    document
      .createExtension(KHRDracoMeshCompression)
      .setRequired(true)
      .setEncoderOptions({ method: KHRDracoMeshCompression.EncoderMethod[method] });
    await io.write(path.join(__dirname, `${model}-draco.glb`), document);
  }
}

writeTextures();
writeMeshes();
