#include "batch/batch_drawer.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "scene/validate.h"

namespace dmc2gym {
namespace {

// MuJoCo's signatures, with its structs left opaque.
using BatchFunction = void(const void* model, void* data, int sim, void* argument);
using Apply = int(Address batch, const int* ids, int count, BatchFunction* function, void* argument,
                  int save);
using Pose = void(const void* model, void* data);
using UpdateScene = void(const void* model, void* data, Address option, Address perturbation,
                         Address camera, int categories, Address scene);
using AddGeoms = void(const void* model, void* data, Address option, Address perturbation,
                      int categories, Address scene);

template <typename Value>
Value read(Address address) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

template <typename Record>
void read_records(const StructArray& array, size_t count, Record* records) {
  for (size_t i = 0; i < count; ++i) {
    const char* from = reinterpret_cast<const char*>(array.first + i * array.stride);
    char* to = reinterpret_cast<char*>(records + i);
    for (const size_t offset : array.offsets) *to++ = from[offset];
  }
}

// MuJoCo centres an infinite plane on the camera of the scene's last update, which was another
// env's. So the cameras are zeroed first, as in the new scene that dm_control makes for each frame.
void forget_cameras(const MjvScene& scene) {
  for (size_t eye = 0; eye < 2; ++eye) {
    char* camera = reinterpret_cast<char*>(scene.eyes.first + eye * scene.eyes.stride);
    std::memset(camera + scene.eyes.offsets[offsetof(CameraRecord, pos)], 0,
                sizeof(CameraRecord::pos));
  }
}

void read_scene(const MjvScene& source, Scene& scene) {
  for (const size_t offset : source.lenses.offsets) {
    if (read<char>(source.lenses.first + offset)) throw Unsupported("this camera");
  }
  scene.geoms.resize(read<int>(source.ngeom));
  scene.lights.resize(read<int>(source.nlight));
  read_records(source.geoms, scene.geoms.size(), scene.geoms.data());
  read_records(source.lights, scene.lights.size(), scene.lights.data());
  read_records(source.eyes, 2, scene.eyes);
}

// Gives `scene` those of `sample`'s meshes that it shows too, with its own heights and bodies.
void share_meshes(const Scene& sample, const MujocoCalls& calls, Address model, Address data,
                  Scene& scene) {
  scene.meshes.clear();
  for (Mesh mesh : sample.meshes) {
    const GeomRecord& wanted = sample.geoms[mesh.geom];
    const auto geom = std::find_if(scene.geoms.begin(), scene.geoms.end(), [&](const auto& each) {
      return each.objtype == wanted.objtype && each.objid == wanted.objid &&
             each.type == wanted.type && each.dataid == wanted.dataid;
    });
    if (geom == scene.geoms.end()) continue;
    mesh.geom = int(geom - scene.geoms.begin());
    if (mesh.field.heights) mesh.field.heights = read<const float*>(model + calls.hfield_data);
    if (mesh.is_skin()) {
      mesh.skin.body_positions = read<const double*>(data + calls.xpos);
      mesh.skin.body_rotations = read<const double*>(data + calls.xquat);
    }
    scene.meshes.push_back(mesh);
  }
}

}  // namespace

struct BatchDrawer::Call {
  BatchDrawer& drawer;
  const Scene& sample;
  const std::vector<int>& rows;
  const std::vector<char*>& frames;
  Canvas canvas;
  std::vector<char> drawn;
};

BatchDrawer::BatchDrawer(const MujocoCalls& calls, const std::vector<MjvScene>& scenes)
    : calls_(calls) {
  for (const MjvScene& scene : scenes) {
    const bool fits = scene.geoms.offsets.size() == sizeof(GeomRecord) &&
                      scene.lights.offsets.size() == sizeof(LightRecord) &&
                      scene.eyes.offsets.size() == sizeof(CameraRecord);
    if (!fits) throw std::invalid_argument("there must be an offset for each byte of a record");
    workspaces_.emplace_back(scene);
  }
}

std::vector<int> BatchDrawer::draw(Address batch, const Scene& sample, const std::vector<int>& rows,
                                   const std::vector<char*>& frames, const Canvas& canvas) {
  if (rows.empty()) return {};
  for (Workspace& workspace : workspaces_) {
    workspace.owner = std::thread::id();
    workspace.scene.textures = sample.textures;
    workspace.scene.settings = sample.settings;
  }
  const int count = int(rows.size());
  Call call = {*this, sample, rows, frames, canvas, std::vector<char>(count)};
  call.canvas.threads = std::max(canvas.threads / count, 1);  // for each of a few large frames
  reinterpret_cast<Apply*>(calls_.mjb_apply)(batch, rows.data(), count, draw_env, &call,
                                             /*save=*/0);

  std::vector<int> undrawn;
  for (int i = 0; i < count; ++i) {
    if (!call.drawn[i]) undrawn.push_back(i);
  }
  return undrawn;
}

// An error in MuJoCo jumps out of this function, so nothing with a destructor may be alive then.
void BatchDrawer::draw_env(const void* model, void* data, int row, void* argument) noexcept {
  Call& call = *static_cast<Call*>(argument);
  Workspace* workspace = call.drawer.workspace_of_this_thread();
  if (!workspace) return;

  const MujocoCalls& calls = call.drawer.calls_;
  const Address mjv_scene = workspace->mjv_scene.address;
  forget_cameras(workspace->mjv_scene);
  reinterpret_cast<Pose*>(calls.pose)(model, data);
  reinterpret_cast<UpdateScene*>(calls.mjv_updateScene)(model, data, calls.option, 0, calls.camera,
                                                        calls.categories, mjv_scene);
  if (calls.skin_option) {
    reinterpret_cast<AddGeoms*>(calls.mjv_addGeoms)(model, data, calls.skin_option, 0,
                                                    calls.categories, mjv_scene);
  }

  try {
    Scene& scene = workspace->scene;
    read_scene(workspace->mjv_scene, scene);
    share_meshes(call.sample, calls, Address(model), Address(data), scene);
    validate(scene);
    const size_t index =
        std::lower_bound(call.rows.begin(), call.rows.end(), row) - call.rows.begin();
    const Job job = {&scene, row, call.frames[index]};
    draw_all(&job, 1, call.canvas);
    call.drawn[index] = true;
  } catch (const std::exception&) {
    // Python draws this env again, and then loads what was missing or raises the error.
  }
}

BatchDrawer::Workspace* BatchDrawer::workspace_of_this_thread() {
  // Each thread starts where it last ended, so it seldom looks further.
  thread_local size_t latest = 0;
  const std::thread::id this_thread = std::this_thread::get_id();
  for (const std::thread::id wanted : {this_thread, std::thread::id()}) {
    for (size_t step = 0; step < workspaces_.size(); ++step) {
      const size_t index = (latest + step) % workspaces_.size();
      std::atomic<std::thread::id>& owner = workspaces_[index].owner;
      std::thread::id expected = wanted;
      if (owner != wanted || !owner.compare_exchange_strong(expected, this_thread)) continue;
      latest = index;
      return &workspaces_[index];
    }
  }
  return nullptr;
}

}  // namespace dmc2gym
