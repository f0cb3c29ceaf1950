#pragma once

#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/dlpack.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/frame_queue.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/shared_image.hpp>
