// Drawing the envs of a batch on the threads that step them, with no Python.
//
// Nothing here is linked against MuJoCo or knows its structs. Python finds the functions, and the
// place of each field.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/draw.h"

namespace dmc2gym {

using Address = uintptr_t;

// Where a geom's texture is found, in the releases whose scenes give only its material.
struct Materials {
  // The places of pointers in an mjModel, in bytes.
  size_t texid;
  size_t texuniform;
  size_t texrepeat;
  // The columns of `mat_texid`, and the one that is drawn.
  size_t roles;
  size_t rgb_role;
};

struct MujocoCalls {
  // Functions.
  Address mjv_updateScene;
  Address mjv_addGeoms;
  // Their arguments. `skin_option` shows only skins, and is 0 for a model that has none.
  Address option;
  Address skin_option;
  int categories;
  // The places of pointers in an mjModel or an mjData, in bytes.
  size_t hfield_data;
  size_t xpos;
  size_t xquat;
  std::optional<Materials> materials;
};

// Some fields of an array of MuJoCo's structs.
struct StructArray {
  Address first;
  size_t stride;
  std::vector<int> offsets;       // from `first`, of each byte of a record
  std::vector<uint8_t> defaults;  // for the bytes whose offset is -1, which this release lacks

  // The same offsets, as stretches of bytes that can be copied at once. `find_runs` sets them.
  struct Run {
    int from, to, bytes;
  };
  std::vector<Run> runs = {};
};

// An mjvScene, and where its parts lie.
struct MjvScene {
  Address address;
  Address ngeom;
  Address nlight;
  StructArray geoms;
  StructArray lights;
  StructArray eyes;
  StructArray lenses;  // all zero for a camera without distortion
};

// Gathers an env's Scene from its mjModel and mjData.
class SceneGatherer {
 public:
  // Takes a scene for each of the batch's threads.
  SceneGatherer(const MujocoCalls& calls, const std::vector<MjvScene>& scenes);

  // The envs have the textures, meshes and settings of `sample`, which must outlive its use.
  void set_sample(const Scene& sample);

  // Of an env that has been posed. It is null if Python must look into the env, which may show an
  // asset that the sample lacks. An error in MuJoCo jumps out of it.
  const Scene* gather(int slot, const void* model, void* data, Address camera);

 private:
  // What one thread works in.
  struct alignas(64) Workspace {
    MjvScene mjv_scene;
    Scene scene;
  };

  MujocoCalls calls_;
  std::vector<Workspace> workspaces_;
  const Scene* sample_ = nullptr;
};

// One camera's pictures, as `Painter` in the engine's task.h calls for them.
struct Painter {
  SceneGatherer& gatherer;
  Address camera;
  Canvas canvas;

  static bool paint(void* self, int slot, const void* model, void* data, int env, char* frame,
                    int threads);
};

}  // namespace dmc2gym
