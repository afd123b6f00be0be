// Drawing the envs of MuJoCo's `mjBatch` on that batch's own threads, with no Python.
//
// Nothing here is linked against MuJoCo or knows its structs. Python finds the functions, and the
// place of each field, and does so only for the releases that these signatures were checked
// against.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "cpu/draw.h"

namespace dmc2gym {

using Address = uintptr_t;

struct MujocoCalls {
  // Functions.
  Address mjb_apply;
  Address pose;  // mj_fwdKinematics or mj_fwdPosition
  Address mjv_updateScene;
  Address mjv_addGeoms;
  // Their arguments. `skin_option` shows only skins, and is 0 for a model that has none.
  Address option;
  Address skin_option;
  Address camera;
  int categories;
  // The places of pointers in an mjModel or an mjData, in bytes.
  size_t hfield_data;
  size_t xpos;
  size_t xquat;
};

// Some fields of an array of MuJoCo's structs.
struct StructArray {
  Address first;
  size_t stride;
  std::vector<size_t> offsets;  // from `first`, of each byte of a record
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

class BatchDrawer {
 public:
  // Takes a scene for each of the batch's threads.
  BatchDrawer(const MujocoCalls& calls, const std::vector<MjvScene>& scenes);

  // Draws the env `rows[i]`, which must rise, into `frames[i]`. The textures, meshes and settings
  // are those of `sample`. Returns each i that it couldn't draw, which Python must look into.
  std::vector<int> draw(Address batch, const Scene& sample, const std::vector<int>& rows,
                        const std::vector<char*>& frames, const Canvas& canvas);

 private:
  // What one thread works in.
  struct Workspace {
    explicit Workspace(const MjvScene& mjv_scene) : mjv_scene(mjv_scene) {}

    MjvScene mjv_scene;
    Scene scene;
    std::atomic<std::thread::id> owner{};  // for the length of one `draw`
  };
  struct Call;

  static void draw_env(const void* model, void* data, int row, void* call) noexcept;
  Workspace* workspace_of_this_thread();

  MujocoCalls calls_;
  std::deque<Workspace> workspaces_;
};

}  // namespace dmc2gym
